package tools

func ideTools() []*tool { return nil }
