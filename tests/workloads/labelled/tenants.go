// Works and waits under pprof labels, once it has read a line. Tenant "big" takes 600 ms of CPU time
// and "small" 200. "sleepy" is parked, "blocked" holds a thread, and "caller" asks a slow peer.
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"syscall"
	"time"
)

func as(tenant string, extra int, work func()) {
	labels := []string{"tenant", tenant, "secret", "hunter2", "http.route", "/cart\x00secret\x00x"}
	for i := 0; i < extra; i++ {
		labels = append(labels, "extra"+strconv.Itoa(i), "x")
	}
	pprof.Do(context.Background(), pprof.Labels(labels...), func(context.Context) { work() })
}

func threadTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(1, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func burn(length time.Duration) {
	for end := threadTime() + length; threadTime() < end; {
		for i := 0; i < 100000; i++ {
		}
	}
}

func call(connection net.Conn) {
	for i := 0; i < 10; i++ {
		connection.Write([]byte{1})
		connection.Read(make([]byte, 1))
	}
}

func main() {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go func() {
		connection, _ := listener.Accept()
		for _, err := connection.Read(make([]byte, 1)); err == nil; _, err = connection.Read(make([]byte, 1)) {
			time.Sleep(50 * time.Millisecond)
			connection.Write([]byte{1})
		}
	}()
	go as("sleepy", 0, func() { time.Sleep(time.Hour) })
	fmt.Scanln()

	go as("blocked", 0, func() {
		var ends [2]int
		syscall.Pipe(ends[:])
		syscall.Read(ends[0], make([]byte, 1))
	})
	runtime.LockOSThread()
	as("big", 0, func() { burn(600 * time.Millisecond) })
	as("small", 30, func() { burn(200 * time.Millisecond) })
	burn(200 * time.Millisecond)
	connection, _ := net.Dial("tcp", listener.Addr().String())
	as("caller", 0, func() { call(connection) })
	fmt.Println("done")
	io.Copy(io.Discard, os.Stdin)
}
