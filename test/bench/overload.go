package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scproxy/scproxy/internal/sim"
	"github.com/scproxy/scproxy/proxy"
)

const (
	longTokens  = 16_000
	rightAnswer = "391"
	wrongAnswer = "400"
	voteHeader  = "X-Vote" // tells the upstream which vote a sample is for
)

func measureOverload(b *bench) {
	votes := sized(b, 500, 10)
	heading("Long streamed votes, all at once", fmt.Sprintf("%d streamed votes of 5 from one key, under the default memory bound, over plain HTTP. A sample reasons for %d tokens, "+
		"one an event, and is right. In every fifth vote, two samples are short wrong guesses instead. No long sample ends until all have been sent, which is the worst case for memory. "+
		"A vote is right if it returns the right answer and counts all five samples. OpenAI pads each event with random text unless it is told not to.", votes, longTokens),
		"Stream", "Right", "Wrong", "Errors", "Claimed before any ends", "Peak memory", "CPU", "CPU per token")
	b.eachRow([]call{
		{Name: "Responses, padded", API: responses, Samples: 5, Deltas: longTokens},
		{Name: "Chat, padded", API: chat, Samples: 5, Deltas: longTokens},
		{Name: "Messages", API: messages, Samples: 5, Deltas: longTokens},
	}, func(c call) { runLongVotes(b, c, votes) })
}

func runLongVotes(b *bench, c call, votes int) {
	model := newLongModel(c, votes)
	t := startTrial(b, c, model)
	defer t.stop()
	finish := sync.OnceFunc(func() { close(model.finish) })
	defer finish() // or a failure would leave the upstream unable to stop

	var right, wrong atomic.Int64
	var clients errgroup.Group
	for i := range model.votes {
		clients.Go(func() error {
			defer model.votes[i].ready() // a vote that failed must not hold up the rest
			req := t.newRequest()
			req.Header.Set(voteHeader, strconv.Itoa(i))
			verdict, err := streamedVerdict(t.through, req)
			if verdict.Answer == rightAnswer && verdict.Samples == t.Samples && verdict.Failed == 0 {
				right.Add(1)
			} else if verdict.ID != "" {
				wrong.Add(1)
			}
			return err
		})
	}
	model.unready.Wait()
	claimed := settledClaims(t.process)
	finish()
	check(clients.Wait())
	cpu := t.cpu()
	row(t.Name, fmt.Sprint(right.Load()), fmt.Sprint(wrong.Load()), fmt.Sprint(int64(votes)-right.Load()-wrong.Load()),
		fmt.Sprintf("%.1f MiB", claimed/(1<<20)), t.peakMemory(), brief(cpu), fmt.Sprint(cpu/time.Duration(max(model.tokens.Load(), 1))))
}

// settledClaims waits until the proxy has read what the sockets hold, and returns the bytes that its votes have claimed.
func settledClaims(p *process) float64 {
	for last := -1.0; ; time.Sleep(500 * time.Millisecond) {
		claimed := p.metric("scproxy_held_bytes")
		if claimed == last {
			return claimed
		}
		last = claimed
	}
}

// streamedVerdict reads a whole response, and returns the verdict in its events. An error from the proxy has none.
func streamedVerdict(through http.RoundTripper, req *http.Request) (verdict proxy.Verdict, err error) {
	resp, err := through.RoundTrip(req)
	if err != nil {
		return verdict, err
	}
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	for lines.Buffer(make([]byte, 64<<10), 1<<20); lines.Scan(); {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok && bytes.Contains(data, []byte(`"self_consistency"`)) {
			verdict, _ = proxy.VerdictOf(string(data))
		}
	}
	return verdict, lines.Err()
}

// A longModel is an upstream that streams long samples, and holds back the last event of each until finish is closed.
type longModel struct {
	long, short [5][]byte // by the order of arrival within a vote, so that no two are copies
	votes       []longVote
	unready     sync.WaitGroup // the votes that have more than those events to send
	finish      chan struct{}
	tokens      atomic.Int64
}

type longVote struct {
	arrived, sent atomic.Int64
	ready         func()
}

func newLongModel(c call, votes int) *longModel {
	m := &longModel{votes: make([]longVote, votes), finish: make(chan struct{})}
	m.unready.Add(votes)
	for i := range m.votes {
		m.votes[i].ready = sync.OnceFunc(m.unready.Done)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range m.long {
		long := c.render(sim.Reply{Text: reasoning(rng) + sim.Answer(rightAnswer).Text, Pieces: longTokens})
		if c.API != messages {
			long = padEvents(rng, long)
		}
		m.long[i], m.short[i] = withID(long, int64(i)), withID(c.render(sim.Answer(wrongAnswer)), int64(i))
	}
	return m
}

func (m *longModel) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body)
	number, _ := strconv.Atoi(req.Header.Get(voteHeader))
	vote := &m.votes[number]
	index := int(vote.arrived.Add(1)-1) % len(m.long)
	stream, end := m.short[index], []byte(nil)
	if number%5 != 0 || index >= 2 {
		cut := bytes.LastIndex(bytes.TrimSpace(m.long[index]), []byte("\n\n")) + len("\n\n")
		stream, end = m.long[index][:cut], m.long[index][cut:]
		m.tokens.Add(longTokens)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write(stream)
	_ = http.NewResponseController(w).Flush()
	if vote.sent.Add(1) == int64(len(m.long)) {
		vote.ready()
	}
	<-m.finish
	_, _ = w.Write(end)
}

// reasoning returns longTokens made-up words of four bytes. A few are common and most are
// rare, as in real text, so that it does not compress much better than that does.
func reasoning(rng *rand.Rand) string {
	words, text := rand.NewZipf(rng, 1.1, 2, 26*26*26-1), make([]byte, 0, 4*longTokens)
	for range longTokens {
		word := words.Uint64()
		text = append(text, ' ', 'a'+byte(word%26), 'a'+byte(word/26%26), 'a'+byte(word/26/26))
	}
	return string(text)
}

// padEvents adds OpenAI's obfuscation member, of up to 15 random letters and digits, to each delta.
func padEvents(rng *rand.Rand, stream []byte) (padded []byte) {
	const symbols = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	for line := range bytes.Lines(stream) {
		object, ok := bytes.CutSuffix(line, []byte("}\n"))
		if !ok || !bytes.Contains(line, []byte(`"delta":`)) {
			padded = append(padded, line...)
			continue
		}
		padded = append(append(padded, object...), `,"obfuscation":"`...)
		for range rng.IntN(16) {
			padded = append(padded, symbols[rng.IntN(len(symbols))])
		}
		padded = append(padded, "\"}\n"...)
	}
	return padded
}
