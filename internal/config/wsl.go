package config

// WSL holds the keys of the scope section that concern WSL alone.
type WSL struct{}

func defaultWSL() WSL { return WSL{} }

func wslKeys(*WSL) keys { return keys{} }
