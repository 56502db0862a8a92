package config

func wslRows() rows {
	scope := func(v value, c *Config) { readScope(v, &c.Scope) }
	return rows{"wsl-shell": scope, "wsl-fs": scope}
}
