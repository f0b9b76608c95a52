// A Go client of stock.py; see client.py.
package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"
)

func connect(way, address string) (net.Conn, error) {
	if way == "tls" {
		return tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
	}
	return net.Dial(way, address)
}

//go:noinline
func reserveStock(conn net.Conn) {
	conn.Write([]byte("GET /300 HTTP/1.1\r\nHost: stock\r\n\r\n"))
	conn.Read(make([]byte, 4096))
}

func checkout(took chan time.Duration) {
	conn, err := connect(os.Args[1], os.Args[2])
	if err != nil {
		panic(err)
	}
	calls, _ := strconv.Atoi(os.Args[3])
	began := time.Now()
	for i := 0; i < calls; i++ {
		reserveStock(conn)
	}
	took <- time.Since(began)
	conn.Close()
}

func main() {
	took := make(chan time.Duration)
	for i := 0; i < 3; i++ {
		go checkout(took)
	}
	fmt.Println((<-took + <-took + <-took).Seconds())
}
