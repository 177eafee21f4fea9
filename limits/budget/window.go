package budget

import (
	"encoding/binary"
	"strings"
	"time"
)

// windowGrace is how long a window's counts outlive it. A replica whose clock is
// slow, or a clock that is set back, must not find the window empty again.
const windowGrace = 5 * time.Minute

// windowBytes is the size of an encoded window.
const windowBytes = 10

// window is one calendar period of one unit.
type window struct {
	end  int64 // Unix seconds
	unit Unit
	per  Period
}

// counter identifies what one owner spent in one window.
type counter struct {
	owner string
	window
}

func windowAt(t time.Time, unit Unit, per Period) window {
	return window{end: per.End(t).Unix(), unit: unit, per: per}
}

// windowsAt returns every window that contains t.
func windowsAt(t time.Time) []window {
	var windows []window
	for unit := range unitCount {
		for per := range Month + 1 {
			windows = append(windows, windowAt(t, unit, per))
		}
	}
	return windows
}

func (w window) resets() time.Time {
	return time.Unix(w.end, 0).UTC()
}

// expiresIn returns how much longer the window's counts must be kept.
func (w window) expiresIn(now time.Time) time.Duration {
	return w.resets().Add(windowGrace).Sub(now)
}

// appendTo encodes the window so that earlier ends sort first.
func (w window) appendTo(b []byte) []byte {
	return append(binary.BigEndian.AppendUint64(b, uint64(w.end)), byte(w.unit), byte(w.per))
}

func decodeWindow(b []byte) window {
	return window{end: int64(binary.BigEndian.Uint64(b)), unit: Unit(b[8]), per: Period(b[9])}
}

// table holds counts by window and then by owner, so that a window is dropped in one step.
type table map[window]map[string]int64

func (t table) get(c counter) (spent int64, ok bool) {
	spent, ok = t[c.window][c.owner]
	return spent, ok
}

func (t table) set(c counter, spent int64) {
	owners := t[c.window]
	if owners == nil {
		owners = map[string]int64{}
		t[c.window] = owners
	}
	owners[c.owner] = spent
}

// owners returns, for each window, up to limit owners with the prefix whose count is not zero.
func (t table) owners(windows []window, prefix string, limit int) []string {
	var owners []string
	for _, w := range windows {
		start := len(owners)
		for owner, spent := range t[w] {
			if len(owners)-start == limit {
				break
			}
			if spent > 0 && strings.HasPrefix(owner, prefix) {
				owners = append(owners, owner)
			}
		}
	}
	return owners
}
