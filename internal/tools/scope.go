package tools

func scopeTools() []*tool { return nil }
