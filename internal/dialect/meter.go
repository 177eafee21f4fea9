package dialect

import (
	"bytes"
	"strings"

	"github.com/scproxy/scproxy/internal/dialect/jsonedit"
)

const dataField = "data:"

// A Meter counts the tokens of a response as it passes by, in bounded memory.
// It reads every dialect, and also Gemini's, Ollama's and Bedrock's own JSON.
// The zero value is ready to use.
type Meter struct {
	started, whole bool
	size           int // of a response that is not server-sent events

	head     [len(dataField)]byte // the start of a stream's current line
	headSize int
	scanner  usageScanner
}

// Write takes the next bytes of the response. It never fails.
func (m *Meter) Write(p []byte) (int, error) {
	size := len(p)
	for !m.started && len(p) > 0 {
		if strings.IndexByte(" \t\r\n"+jsonedit.ByteOrderMark, p[0]) >= 0 {
			p = p[1:]
		} else {
			m.started, m.whole = true, p[0] == '{' || p[0] == '['
		}
	}
	if m.whole {
		m.size += len(p)
		m.scanner.write(p)
		return size, nil
	}
	for line := range bytes.Lines(p) {
		m.writeLine(line)
	}
	return size, nil
}

// writeLine takes a line of a stream, or the next part of one.
func (m *Meter) writeLine(part []byte) {
	taken := copy(m.head[m.headSize:], part)
	m.headSize += taken
	switch string(m.head[:m.headSize]) {
	case dataField:
		m.scanner.write(part[taken:])
	case "\n", "\r\n":
		m.scanner.endValue()
	}
	if part[len(part)-1] == '\n' {
		m.headSize = 0
	}
}

// Used returns what the response reported, and true. If it reported nothing
// it returns an estimate of the output alone, and false. Output that follows
// the last report, as in a stream that was cut, is estimated and added.
func (m *Meter) Used() (Used, bool) {
	s := m.scanner
	s.endValue() // in a copy, since more of the value may yet come
	reported, since := s.counts.tokens(), s.since.tokens()
	if m.whole && reported.Total() == 0 && s.values <= 1 {
		since = int64(EstimateTokens(m.size))
	}
	used := Used{Tokens: reported.Plus(Tokens{Output: since}), Model: s.model, ServiceTier: s.tier}
	used.ReportedCost, used.Reported = s.usage.Cost()
	return used, reported.Total() > 0
}
