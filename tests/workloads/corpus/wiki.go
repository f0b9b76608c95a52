// A wiki on net/http. Each request calls price, which goes round ROUNDS times.
package main

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"html"
	"log"
	"net/http"
	"os"
	"sort"
	"strconv"
	"strings"
)

type entry struct {
	Name  string `xml:"name,attr"`
	Words int
}

var (
	rounds, _    = strconv.Atoi(os.Getenv("ROUNDS"))
	words        = strings.Fields("ember smoke *flame* ash <coal> spark [[kindling]] soot tinder")
	names, texts []string
	rates        [256]int
)

//go:noinline
func price() (sum int) {
	for i := 0; i < rounds; i++ {
		sum = (sum*33 + rates[(sum+i)&255]) % 65521
	}
	return sum
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0]++
		for j := range b {
			cost := diagonal
			if a[i] != b[j] {
				cost++
			}
			for _, other := range row[j : j+2] {
				if other+1 < cost {
					cost = other + 1
				}
			}
			diagonal, row[j+1] = row[j+1], cost
		}
	}
	return row[len(b)]
}

func index() string {
	var entries []entry
	for i, text := range texts[:40] {
		entries = append(entries, entry{names[i], len(strings.Fields(text))})
	}
	body, _ := xml.Marshal(entries)
	return string(body)
}

func search() string {
	nearest := append([]string{}, names...)
	sort.Slice(nearest, func(a, b int) bool {
		return distance(nearest[a], "pgae12") < distance(nearest[b], "pgae12")
	})
	return strings.Join(nearest[:5], ",")
}

func render() string {
	var page strings.Builder
	for _, word := range strings.Fields(strings.Join(texts[:10], " ")) {
		if name := strings.Trim(word, "[]"); name != word {
			fmt.Fprintf(&page, "<a href=%q>%s</a> ", "/"+name, name)
		} else {
			page.WriteString(html.EscapeString(word) + " ")
		}
	}
	return page.String()
}

func route(path string, view func() string) {
	http.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		body := []byte(view())
		w.Header().Set("Price", strconv.Itoa(price()))
		w.Header().Set("ETag", fmt.Sprintf("%x", sha256.Sum256(body)))
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.Write(body)
	})
}

func main() {
	for i := range rates {
		rates[i] = i * 7919 % 251
	}
	for i := 0; i < 60; i++ {
		text := ""
		for j := 0; j < 120; j++ {
			text += words[(i+j*j)%9] + " "
		}
		names, texts = append(names, fmt.Sprint("page", i)), append(texts, text)
	}
	route("/list", index)
	route("/search", search)
	route("/page", render)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
