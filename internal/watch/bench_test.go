package watch

import (
	"fmt"
	"runtime"
	"testing"
	"time"
)

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkBarrier(b *testing.B) {
	for _, files := range []int{500, 50_000} {
		project := newDisk(b, nil)
		for i := range files {
			project.create(fmt.Sprintf("node_modules/package%d/lib%d/module%d.js", i/100, i/10%10, i))
		}
		// Files this fresh would also be read by the stats way, unlike most of a real project.
		time.Sleep(timestampTick)
		for _, way := range []string{"events", "stats"} {
			run := func(name string, bench func(b *testing.B, d *disk)) {
				b.Run(fmt.Sprintf("%d/%s/%s", files, way, name), func(b *testing.B) {
					bench(b, &disk{TB: b, root: project.root, hub: &Hub{tune: exactWays[way]}})
				})
			}
			run("scan", func(b *testing.B, d *disk) {
				for b.Loop() {
					d.watch()
					d.sub.Close()
				}
			})
			run("idle", func(b *testing.B, d *disk) {
				before := heapBytes()
				d.watch()
				held := heapBytes() - before
				for b.Loop() {
					if changes, err := d.sub.Sync(b.Context()); err != nil || len(changes) > 0 {
						b.Fatal(changes, err)
					}
				}
				b.ReportMetric(held/1e6, "heap-MB")
			})
			run("edit", func(b *testing.B, d *disk) {
				d.create("main.js")
				d.watch()
				for b.Loop() {
					b.StopTimer()
					d.put("main.js", time.Now().String())
					b.StartTimer()
					d.want("changed main.js")
				}
			})
		}
	}
}
