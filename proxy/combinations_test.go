package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scproxy/scproxy/internal/sim"
)

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func TestAVoteEndsAndFreesItsMemoryWithAnyOptions(t *testing.T) {
	const votes = 400
	rng, succeeded := rand.New(rand.NewPCG(1, 2)), 0
	for range votes {
		header := fmt.Sprint(1+rng.IntN(5)) +
			oneOf(rng, "", "; mode=fast", "; mode=cheap", "; mode=adaptive", "; lead=1") +
			oneOf(rng, "", "; probe", "; shadow") +
			oneOf(rng, "", "", "; tiebreak=7", "; judge=pick", `; models="m,other"`)
		toml := oneOf(rng, "", "vote.max_samples = 1\n", "vote.max_samples = 2\n") + "[[upstream]]\n" +
			oneOf(rng, "", "native_n = true\n") + oneOf(rng, "", "prompt_cache = true\n") + oneOf(rng, "", "max_concurrent = 1\n") +
			oneOf(rng, "", monthly("samples = 2", degrades), monthly("tokens = 100000"))
		body := fmt.Sprintf(`{"model":"m","stream":%t,"messages":[{"role":"user","content":%q}]}`,
			oneOf(rng, true, false), strings.Repeat("Why? ", oneOf(rng, 1, 1000)))
		replies := make([]sim.Reply, 3)
		for i := range replies {
			replies[i] = oneOf(rng, sim.Answer("4"), sim.Answer("4"), delayed(time.Second, sim.Answer("5")), delayed(forever, sim.Answer("4")),
				essayReply("a"), cutOffReply, rejectedReply, sim.Error(http.StatusInternalServerError, "busy", "Busy."))
		}
		synctest.Test(t, func(t *testing.T) {
			r := startInBubble(t, sim.Cycle(replies...), toml)
			if shadowed(r, header, body).Status == http.StatusOK {
				succeeded++
			}
			wantMetrics(t, r, "scproxy_votes_in_flight 0", "scproxy_held_bytes 0")
		})
		if t.Failed() {
			t.Fatalf("the header was %q, and the config:\n%s", header, toml)
		}
	}
	if succeeded < votes/2 {
		t.Errorf("only %d of %d votes got a 200, so most never ran", succeeded, votes)
	}
}
