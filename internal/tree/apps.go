package tree

import "github.com/toolkeeper-dev/toolkeeper/supervisor"

var appKinds []supervisor.Kind

func (*Tree) appServices() []service { return nil }
