// Command toolkeeper keeps a coding agent's tools alive and truthful.
package main

import (
	cmap "github.com/orcaman/concurrent-map"

	"github.com/toolkeeper-dev/toolkeeper/internal/cli"
)

func main() {
	// Proto.Actor splits its registry into 1,024 of these maps, whose own 32 shards
	// would cost 3 MB. The setting is global, so only a program may change it.
	cmap.SHARD_COUNT = 1
	cli.Main()
}
