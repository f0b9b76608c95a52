// A service whose cache never lets go of a picture.
package main

import (
	"bytes"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"sync"
)

var (
	cache [][]byte
	lock  sync.Mutex
)

//go:noinline
func resize() []byte {
	return bytes.Repeat([]byte{127}, 96<<10)
}

//go:noinline
func remember(picture []byte) {
	kept := append([]byte{}, picture...)
	lock.Lock()
	defer lock.Unlock()
	cache = append(cache, kept)
}

func main() {
	http.HandleFunc("/", func(reply http.ResponseWriter, _ *http.Request) {
		picture := resize()
		remember(picture)
		reply.Write(picture[:1000])
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
