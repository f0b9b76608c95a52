// Reaches one loop by three routes, and writes Go's own profile of that to the file that it is given.
package main

import (
	"os"
	"runtime/pprof"
	"syscall"
)

var sink int

//go:noinline
func spin(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum = sum*31 + i
	}
	return
}

func mix(n int) int {
	return spin(n) ^ 7 // @mix
}

//go:noinline
func price(n int) int {
	return mix(n) + 1 // @direct
}

type taxer interface{ tax() int }

// A value's method is called through a wrapper that takes a pointer.
type rate struct{ n, unused int }

func (r rate) tax() int {
	return mix(r.n) // @method
}

func cpuMilliseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() / 1e6
}

//go:noinline
func serve(t taxer, done chan bool) {
	for n := 0; cpuMilliseconds() < 1800; n++ {
		sink += price(200000 + n*7919%100000) // @first
		sink += price(250000)                 // @second
		sink += t.tax()                       // @interface
	}
	done <- true
}

func main() {
	file, _ := os.Create(os.Args[1])
	done := make(chan bool)
	pprof.StartCPUProfile(file)
	go serve(rate{n: 250000}, done)
	<-done
	pprof.StopCPUProfile()
}
