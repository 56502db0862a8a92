package pluginhost

func (*host) appFeatures() []feature { return nil }
