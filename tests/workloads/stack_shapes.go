// Spins in a leaf with no frame, under a goroutine, and in the vDSO, while the collector runs.
package main

import (
	"syscall"
	"time"
)

var kept []byte

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i
	}
	return
}

//go:noinline
func clock() {
	for i := 0; i < 500; i++ {
		time.Now()
		kept = make([]byte, 64)
	}
}

//go:noinline
func middle() {
	var usage syscall.Rusage
	for usage.Utime.Nano() < 400e6 {
		leaf(100000)
		clock()
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

//go:noinline
func worker(done chan bool) {
	middle()
	done <- true
}

func main() {
	done := make(chan bool)
	go worker(done)
	<-done
}
