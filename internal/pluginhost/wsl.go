package pluginhost

func (*host) wslFeatures() []feature { return nil }
