package tree

func (*Tree) doctorServices() []service { return nil }
