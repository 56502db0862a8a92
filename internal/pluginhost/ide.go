package pluginhost

func (*host) ideFeatures() []feature { return nil }
