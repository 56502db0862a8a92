package tools

func doctorTools() []*tool { return nil }
