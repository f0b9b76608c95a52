// Spins, allocates, and writes Go's own CPU and allocation profiles to the two files named.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

func mix(value uint64) uint64 { return (value*6364136223846793005 + 1) ^ (value >> 7) }

//go:noinline
func spin(rounds int) (value uint64) {
	for i := 0; i < rounds; i++ {
		value = mix(value)
	}
	return value
}

//go:noinline
func allocate() {
	for i := 0; i < 64; i++ {
		kept = append(kept[:0], make([]byte, 1<<20))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	cpu, err := os.Create(os.Args[1])
	check(err)
	check(pprof.StartCPUProfile(cpu))
	spin(200_000_000)
	allocate()
	pprof.StopCPUProfile()

	allocations, err := os.Create(os.Args[2])
	check(err)
	runtime.GC()
	check(pprof.Lookup("allocs").WriteTo(allocations, 0))
}
