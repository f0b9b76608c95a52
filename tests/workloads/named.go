// Burns CPU in a method for as many seconds as its argument says.
package main

import (
	"os"
	"time"
)

type Cart struct{ sum uint64 }

//go:noinline
func (cart *Cart) Total() {
	for i := uint64(0); i < 1000000; i++ {
		cart.sum = cart.sum*31 + i
	}
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	cart := &Cart{}
	for began := time.Now(); time.Since(began) < length; {
		cart.Total()
	}
}
