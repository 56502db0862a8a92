package tree

import "github.com/toolkeeper-dev/toolkeeper/supervisor"

var ideKinds []supervisor.Kind

func (*Tree) ideServices() []service { return nil }
