// Writes a CPU profile with pprof labels, a heap profile and a goroutine profile into a folder.
package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"time"
)

var sink uint64
var kept [][]byte

func mix(x uint64) uint64 {
	return x*6364136223846793005 + x>>7
}

//go:noinline
func work(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
		for i := 0; i < 200000; i++ {
			sink = mix(sink)
		}
		for i := 0; i < 100000; i++ {
			sink ^= sink<<3 + uint64(i)
		}
	}
}

//go:noinline
func hoard(blocks int) {
	for i := 0; i < blocks; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func create(name string) *os.File {
	file, err := os.Create(filepath.Join(os.Args[1], name))
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	pprof.StartCPUProfile(create("cpu.pb.gz"))
	for route, length := range map[string]time.Duration{"/cart": 500, "/search": 250} {
		labels := pprof.Labels("http.route", route, "tenant", "acme")
		pprof.Do(context.Background(), labels, func(context.Context) {
			work(length * time.Millisecond)
		})
	}
	work(150 * time.Millisecond)
	pprof.StopCPUProfile()

	for _, name := range []string{"small.pb.gz", "large.pb.gz"} {
		hoard(200)
		runtime.GC()
		pprof.WriteHeapProfile(create(name))
	}
	for i := 0; i < 7; i++ {
		go time.Sleep(time.Hour)
	}
	pprof.Lookup("goroutine").WriteTo(create("goroutine.pb.gz"), 0)
}
