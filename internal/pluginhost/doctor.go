package pluginhost

func (*host) doctorFeatures() []feature { return nil }
