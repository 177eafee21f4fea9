package budget

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func wantOpenError(t *testing.T, path, want string) {
	t.Helper()
	e, err := OpenEmbedded(path)
	if err == nil {
		noError(t, e.Close())
	}
	if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
		t.Fatalf("got %v, want an error about %q that names the file", err, want)
	}
}

func TestEmbeddedFilesArePrivateAndOneIsLeftOnClose(t *testing.T) {
	b := overEmbedded(t)
	budget := samplesPer(Day, "a", 9)
	b.take(t, 4, budget)
	folder := filepath.Dir(b.path)
	for _, path := range []string{folder, b.path, b.path + ".journal0", b.path + ".journal1"} {
		info, err := os.Stat(path)
		noError(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	noError(t, errors.Join(b.store.Close(), b.store.Close()))
	if files, err := os.ReadDir(folder); len(files) != 1 {
		t.Errorf("the folder holds %v, %v", files, err)
	}
	b.reopen(t)
	b.wantSpent(t, budget, 4)
}

func TestEmbeddedRefusesAFileInUse(t *testing.T) {
	b := overEmbedded(t)
	budget := samplesPer(Day, "a", 9)
	b.take(t, 4, budget)
	wantOpenError(t, b.path, "another process")
	b.crashStore(t)
	b.reopen(t)
	b.wantSpent(t, budget, 4)
}

func TestEmbeddedLeavesFilesThatItCannotReadAlone(t *testing.T) {
	edit := func(change func(*bolt.Tx) error) func(string) error {
		return func(path string) error {
			db, err := bolt.Open(path, 0o600, nil)
			if err != nil {
				return err
			}
			return errors.Join(db.Update(change), db.Close())
		}
	}
	text := func(lines int) func(string) error {
		return func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("a = 1\n"), lines), 0o600) }
	}
	for _, c := range []struct {
		want  string
		spoil func(path string) error
	}{
		{"a newer release", edit(func(tx *bolt.Tx) error {
			return putNumber(tx.Bucket([]byte(metaBucket)), versionKey, formatVersion+1)
		})},
		{"not a budget store", edit(func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte(metaBucket)) })},
		{"not a budget store", text(1)},
		{"not a budget store", text(10_000)},
	} {
		b := overEmbedded(t)
		noError(t, errors.Join(b.store.Close(), c.spoil(b.path)))
		before, err := os.ReadFile(b.path)
		noError(t, err)
		wantOpenError(t, b.path, c.want)
		if after, _ := os.ReadFile(b.path); !bytes.Equal(before, after) {
			t.Errorf("the file that gave %q was changed", c.want)
		}
	}
}

func TestAFileTruncatedWhileOpenGrantsNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot truncate a mapped file")
	}
	for _, length := range []int{0, 2 * os.Getpagesize()} {
		b := overEmbedded(t)
		budget := samplesPer(Day, "a", 5)
		b.take(t, 5, budget)
		noError(t, b.embedded().checkpoint())
		noError(t, os.Truncate(b.path, int64(length)))

		wantUnavailable(t, b.Reservation([]Budget{budget}), 1, 0)
		wantDown(t, b, "cut short")
		if b.store.Close() == nil {
			t.Error("Close reported no damage")
		}
		wantOpenError(t, b.path, "cut short")
	}
}

func TestATruncatedFileOpensWholeOrNotAtAll(t *testing.T) {
	b := overEmbedded(t)
	var budgets []Budget
	for i := range 200 {
		budgets = append(budgets, samplesPer(Day, keyOwner(i), 5))
		b.take(t, 5, budgets[i])
	}
	noError(t, b.store.Close())
	whole, err := os.ReadFile(b.path)
	noError(t, err)
	lengths := []int{0, 1, 3000}
	for length := 2 * os.Getpagesize(); length < len(whole); length += 1500 {
		lengths = append(lengths, length)
	}
	for _, length := range lengths {
		noError(t, os.WriteFile(b.path, whole[:length], 0o600))
		e, err := openEmbedded(b.path, b.time)
		if err != nil {
			if !errors.Is(err, errTruncated) || fileSize(t, b.path) != int64(length) {
				t.Fatalf("cut to %d bytes, it gave %v and now has %d", length, err, fileSize(t, b.path))
			}
			continue
		}
		b.Ledger = newLedger(e, b.time) // Only unused space was cut.
		for _, budget := range budgets {
			b.wantSpent(t, budget, 5)
		}
		noError(t, e.Close())
	}
}

func TestACrashDuringCreationDoesNotBlockTheNextStart(t *testing.T) {
	for name, crash := range map[string]func(path string) error{
		"with an empty draft": func(path string) error { return os.WriteFile(path+".new0badf00d", nil, 0o600) },
		"before the buckets":  createDatabase,
	} {
		t.Run(name, func(t *testing.T) {
			b := newTestLedger(nil)
			b.path = filepath.Join(t.TempDir(), "budgets.db")
			noError(t, crash(b.path))
			b.reopen(t)
			b.take(t, 1, samplesPer(Day, "a", 1))
			noError(t, b.store.Close())
		})
	}
}

func TestOnlyOneOfSeveralCreatorsGetsTheStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "budgets.db")
	stores, errs := make([]*Embedded, 4), make([]error, 4)
	var creators sync.WaitGroup
	for i := range stores {
		creators.Go(func() { stores[i], errs[i] = OpenEmbedded(path) })
	}
	creators.Wait()
	opened := 0
	for i, e := range stores {
		if e != nil {
			opened++
			noError(t, e.Close())
		} else if !errors.Is(errs[i], errInUse) {
			t.Error(errs[i])
		}
	}
	if opened != 1 {
		t.Errorf("%d opened the store, want 1", opened)
	}
}

func TestANewStoreIsCreatedThroughASymlink(t *testing.T) {
	folder := t.TempDir()
	link := filepath.Join(folder, "link.db")
	if err := os.Symlink("real.db", link); err != nil {
		t.Skip(err)
	}
	e, err := OpenEmbedded(link)
	noError(t, err)
	noError(t, e.Close())
	if fileSize(t, filepath.Join(folder, "real.db")) == 0 {
		t.Error("the link's target is empty")
	}
}

func TestDeletingTheDatabaseResetsTheStore(t *testing.T) {
	b := overEmbedded(t)
	budget := samplesPer(Day, "a", 9)
	b.take(t, 4, budget)
	b.crashStore(t)
	noError(t, os.Remove(b.path))
	b.reopen(t)
	b.wantSpent(t, budget, 0)
}

func TestAJournalThatCannotBeWrittenGrantsNothing(t *testing.T) {
	b := overEmbedded(t)
	samples, tokens := samplesPer(Day, "a", 9), tokensPer(Day, "a", 99)
	r := b.take(t, 4, samples, tokens)
	swap := func(file *os.File) *os.File {
		e := b.embedded()
		e.mu.Lock()
		defer e.mu.Unlock()
		file, e.active.file = e.active.file, file
		return file
	}
	readOnly, err := os.Open(b.embedded().active.file.Name())
	noError(t, err)
	writable := swap(readOnly)
	wantUnavailable(t, r, 1, 30)
	wantUnavailable(t, b.Reservation([]Budget{tokens}), 0, 0)

	wantDown(t, b, "")

	noError(t, swap(writable).Close())
	awaitUp(t, b)
	noError(t, attempt(r, 5, 0))
	b.crashStore(t)
	b.reopen(t)
	b.wantSpent(t, samples, 9)
	b.wantSpent(t, tokens, 30)
}

const spenderPathVariable = "BUDGET_TEST_SPENDER_PATH"

// TestSpendingSurvivesAKill runs itself in a child process, which spends and
// checkpoints without pause, and reports each sample once it is granted.
func TestSpendingSurvivesAKill(t *testing.T) {
	total := samplesPer(Month, "total", MaxCount)
	if path := os.Getenv(spenderPathVariable); path != "" {
		spendUntilKilled(t, path, total)
	}
	b := overEmbedded(t)
	var spent int64
	for _, killAfter := range []int64{1, 300, 2000, 9000} {
		noError(t, b.store.Close())
		reported := killSpender(t, b.path, killAfter)
		b.reopen(t)
		// The child may have died between a grant and its report.
		got := b.spent(t, total)
		if gained := got - spent; gained != reported && gained != reported+1 {
			t.Fatalf("the child drew %d samples, but the store gained %d", reported, gained)
		}
		spent = got
		var byOwner int64
		owners, err := b.Owners(t.Context(), "key:", 1<<20)
		noError(t, err)
		for _, owner := range owners {
			byOwner += b.spent(t, samplesPer(Day, owner, MaxCount))
		}
		if byOwner != spent {
			t.Fatalf("the owners spent %d, but the total is %d", byOwner, spent)
		}
	}
}

func spendUntilKilled(t *testing.T, path string, total Budget) {
	b := newTestLedger(nil)
	b.path = path
	b.reopen(t)
	go func() {
		for b.embedded().checkpoint() == nil {
			runtime.Gosched()
		}
	}()
	for i := 0; ; i++ {
		b.take(t, 1, samplesPer(Day, keyOwner(i), MaxCount), total)
		_, err := fmt.Println("granted")
		noError(t, err)
	}
}

func killSpender(t *testing.T, path string, killAfter int64) (reported int64) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSpendingSurvivesAKill$")
	child.Env = append(os.Environ(), spenderPathVariable+"="+path)
	output, err := child.StdoutPipe()
	noError(t, errors.Join(err, child.Start()))
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() != "granted" {
			t.Errorf("the child said %q", lines.Text())
		}
		if reported++; reported == killAfter {
			noError(t, child.Process.Kill())
		}
	}
	if err := child.Wait(); err == nil || reported < killAfter {
		t.Fatalf("the child ended by itself after %d samples: %v", reported, err)
	}
	return reported
}
