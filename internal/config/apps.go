package config

// Apps is the apps section.
type Apps struct{}

func defaultApps() Apps { return Apps{} }

func readApps(v value, _ *Apps) { v.fields(keys{}) }
