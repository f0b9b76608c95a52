// A small service: workers encode, compress and sign orders while the collector runs. Then a
// generic function spins, and goroutines outgrow their stacks.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"sort"
	"sync"
	"syscall"
	"time"
)

type order struct {
	ID     int       `json:"id"`
	Prices []int     `json:"prices"`
	Placed time.Time `json:"placed"`
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func serve(zip *gzip.Writer) {
	var orders []order
	for i := 0; i < 200; i++ {
		prices := []int{i * 7919 % 101, i % 13, tax(i)}
		sort.Ints(prices)
		orders = append(orders, order{i, prices, time.Now()})
	}
	text, _ := json.Marshal(orders)
	zip.Reset(new(bytes.Buffer))
	zip.Write(text)
	sha256.Sum256(text)
}

//go:noinline
func worker(until time.Duration, group *sync.WaitGroup) {
	for zip := gzip.NewWriter(nil); cpuTime() < until; {
		serve(zip)
	}
	group.Done()
}

//go:noinline
func count[T any](items []T) (sum int) {
	for i := 0; i < 1000000; i++ {
		sum += i % len(items)
	}
	return
}

//go:noinline
func dive(n int) int {
	var pad [64]int
	pad[n&63] = n
	if n == 0 {
		return 0
	}
	return dive(n-1) + pad[(n+1)&63]
}

//go:noinline
func diver(done chan int) {
	done <- dive(300)
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 3; i++ {
		group.Add(1)
		go worker(400*time.Millisecond, &group)
	}
	group.Wait()
	for cpuTime() < 500*time.Millisecond {
		count(make([]order, 3))
		count(make([]string, 3))
	}
	for done := make(chan int); cpuTime() < 800*time.Millisecond; <-done {
		go diver(done)
	}
}
