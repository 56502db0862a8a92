package config

// IDE is the ide section.
type IDE struct{}

func defaultIDE() IDE { return IDE{} }

func readIDE(v value, _ *IDE) { v.fields(keys{}) }
