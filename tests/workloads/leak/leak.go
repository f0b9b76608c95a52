// A server that keeps 1 MiB, and wastes 2, for each request to /order. It prints its address.
package main

import (
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
)

var kept [][]byte
var scratch []byte

//go:noinline
func remember() {
	page := make([]byte, 1<<20) // leaks
	for i := 0; i < len(page); i += 4096 {
		page[i] = 1
	}
	kept = append(kept, page)
}

//go:noinline
func render() {
	scratch = make([]byte, 2<<20)
}

func main() {
	// Each of those allocations is then sampled, so that the profile is exact.
	runtime.MemProfileRate = 4096
	http.HandleFunc("/order", func(http.ResponseWriter, *http.Request) {
		remember()
		render()
		scratch = nil
		// A heap profile is as of the last collection.
		runtime.GC()
	})
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Addr())
	panic(http.Serve(listener, nil))
}
