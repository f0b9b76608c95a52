// Dies, or does not, in the way that its argument names.
package main

import (
	"os"
	"sync"
	"time"
)

type order struct{ total int }

//go:noinline
func price(o *order) int {
	return o.total
}

//go:noinline
func checkout() {
	println(price(nil))
}

//go:noinline
func release() {
	var lock sync.Mutex
	lock.Unlock()
}

func main() {
	if os.Args[1] == "at-once" {
		checkout()
	}
	time.Sleep(300 * time.Millisecond)
	switch os.Args[1] {
	case "wait":
		os.Stdout.WriteString("ready\n")
		time.Sleep(time.Hour)
	case "panic":
		go checkout()
		time.Sleep(time.Minute)
	case "fatal":
		release()
	case "recover":
		defer func() {
			recover()
			os.Exit(2)
		}()
		checkout()
	}
}
