// A service whose goroutines wait in known places, and time themselves. tests/harness/parked.py
// says what it must do. With an argument, it first parks that many more goroutines. With a second, it
// takes a goroutine profile of itself at the first line of its input.
package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var (
	network, slept, locked, awaited int64
	ledger                          sync.Mutex
	client                          = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
)

func since(total *int64, began time.Time) {
	atomic.AddInt64(total, int64(time.Since(began)))
}

//go:noinline
func call_dependency(url string) {
	defer since(&network, time.Now())
	get(url) // line of call_dependency
}

//go:noinline
func take_nap() {
	defer since(&slept, time.Now())
	time.Sleep(130 * time.Millisecond) // line of take_nap
}

//go:noinline
func take_lock() {
	defer since(&locked, time.Now())
	ledger.Lock() // line of take_lock
}

//go:noinline
func await_result() {
	defer since(&awaited, time.Now())
	result := make(chan int)
	time.AfterFunc(170*time.Millisecond, func() { result <- 1 })
	<-result // line of await_result
}

//go:noinline
func idle_worker(jobs chan func()) {
	for {
		(<-jobs)()
	}
}

//go:noinline
func idle_connection(connection net.Conn) {
	bufio.NewReader(connection).ReadString('\n')
}

//go:noinline
func idle_listener(listener net.Listener) {
	for {
		connection, _ := listener.Accept()
		go idle_connection(connection)
	}
}

//go:noinline
func idle_watcher(done chan bool) {
	<-done
}

//go:noinline
func leaked(events chan int) {
	for range events {
	}
}

//go:noinline
func crowd(events chan int) {
	<-events
}

func get(url string) {
	reply, err := client.Get(url)
	if err != nil {
		panic(err)
	}
	io.Copy(io.Discard, reply.Body)
	reply.Body.Close()
}

func listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	return listener
}

func serve(handler func()) string {
	listener := listen()
	go http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { handler() }))
	return "http://" + listener.Addr().String()
}

func main() {
	if len(os.Args) > 1 {
		count, _ := strconv.Atoi(os.Args[1])
		for i := 0; i < count; i++ {
			go crowd(make(chan int))
		}
	}
	dependency := serve(func() { time.Sleep(150 * time.Millisecond) })
	shop := serve(func() { call_dependency(dependency) })
	jobs := make(chan func())
	for i := 0; i < 4; i++ {
		go idle_worker(jobs)
	}
	go idle_watcher(make(chan bool))
	listener := listen()
	go idle_listener(listener)
	silent, _ := net.Dial("tcp", listener.Addr().String())
	defer silent.Close()
	fmt.Println("ready")
	if len(os.Args) > 2 {
		fmt.Scanln()
		pprof.Lookup("goroutine").WriteTo(io.Discard, 0)
		fmt.Println("profiled")
	}

	var seconds float64
	var running sync.WaitGroup
	fmt.Scan(&seconds)
	end := time.Now().Add(time.Duration(seconds * float64(time.Second)))
	repeat := func(copies int, work func()) {
		running.Add(copies)
		for i := 0; i < copies; i++ {
			go func() {
				for time.Now().Before(end) {
					work()
				}
				running.Done()
			}()
		}
	}
	repeat(4, func() { get(shop) })
	for i := 0; i < 6; i++ {
		repeat(1, func() { take_nap(); await_result() })
		time.Sleep(50 * time.Millisecond)
	}
	repeat(4, func() { take_lock(); time.Sleep(50 * time.Millisecond); ledger.Unlock() })
	go func() {
		for range time.Tick(250 * time.Millisecond) {
			go leaked(make(chan int))
		}
	}()
	running.Wait()
	fmt.Println(network, slept, locked, awaited)
	io.Copy(io.Discard, os.Stdin)
}
