// Command toolkeeper keeps a coding agent's tools alive and truthful.
package main

import "github.com/toolkeeper-dev/toolkeeper/internal/cli"

func main() { cli.Main() }
