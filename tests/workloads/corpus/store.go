// A shop on net/http. Each request calls price, which goes round ROUNDS times.
package main

import (
	"encoding/json"
	"fmt"
	"html/template"
	"log"
	"net/http"
	"os"
	"regexp"
	"sort"
	"strconv"
	"sync"
)

type item struct {
	ID    int
	Name  string
	Cents int
}

var (
	rounds, _ = strconv.Atoi(os.Getenv("ROUNDS"))
	items     []item
	wanted    = regexp.MustCompile(`[1-4]\d? of kind [0-3]`)
	page      = template.Must(template.New("").Parse("{{range .}}<li>{{.Name}}: {{.Cents}}{{end}}"))
	visits    = map[string]int{}
	lock      sync.Mutex
)

//go:noinline
func price() (sum int) {
	for i := 0; i < rounds; i++ {
		sum = (sum*31 + i) % 1000003
	}
	return sum
}

func search() (found []item) {
	for _, one := range items {
		if wanted.MatchString(one.Name) {
			found = append(found, one)
		}
	}
	sort.Slice(found, func(a, b int) bool { return found[a].Cents < found[b].Cents })
	return found
}

func serve(w http.ResponseWriter, r *http.Request) {
	lock.Lock()
	visits[r.URL.Path]++
	lock.Unlock()
	w.Header().Set("Price", strconv.Itoa(price()))
	switch r.URL.Path {
	case "/list":
		json.NewEncoder(w).Encode(items)
	case "/search":
		json.NewEncoder(w).Encode(search())
	default:
		page.Execute(w, items[:30])
	}
}

func main() {
	for i := 0; i < 300; i++ {
		items = append(items, item{i, fmt.Sprintf("item %d of kind %d", i, i%7), i * 7919 % 1000})
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(serve)))
}
