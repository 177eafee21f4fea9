// Realmodel writes a generated data set for scproxy eval, as JSON Lines. Each
// text is built from its gold answer, so the gold is right by construction.
// README.md says how to run it against a small model.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"math/rand/v2"
	"os"
)

// maxRows is well under the number of distinct texts that either task has.
const maxRows = 500

// A row is one question. The task's request file names its Text as {{text}}.
type row[Answer any] struct {
	Text   string `json:"text"`
	Answer Answer `json:"answer"`
}

func main() {
	log.SetFlags(0)
	task := flag.String("task", "", "tickets or orders")
	rows := flag.Int("rows", 100, "how many rows to write")
	flag.Parse()
	switch {
	case *rows < 1 || *rows > maxRows:
		log.Fatalf("-rows is %d, but must be from 1 to %d", *rows, maxRows)
	case *task == "tickets":
		write(*rows, newTicket)
	case *task == "orders":
		write(*rows, newOrder)
	default:
		log.Fatalf("-task is %q, but must be tickets or orders", *task)
	}
}

// write prints n distinct rows. The seed is fixed, so a longer data set starts
// with the shorter one, and eval keeps the samples that it has.
func write[Answer any](n int, next func(*rand.Rand) row[Answer]) {
	rng := rand.New(rand.NewPCG(1, 1))
	enc := json.NewEncoder(os.Stdout)
	for seen := map[string]bool{}; len(seen) < n; {
		if r := next(rng); !seen[r.Text] {
			seen[r.Text] = true
			if err := enc.Encode(r); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func pick[T any](rng *rand.Rand, from ...T) T {
	return from[rng.IntN(len(from))]
}
