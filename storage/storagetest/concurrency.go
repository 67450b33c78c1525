package storagetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/drydock/drydock/storage"
)

// rounds is how often each race is run.
const rounds = 30

// race sends the commits at once, of which no two can both be serializable,
// and returns the one that the store took.
func (s subject) race(commits ...[]storage.Write) []storage.Write {
	s.Helper()
	errs := make([]error, len(commits))
	start := make(chan struct{})
	var wg sync.WaitGroup
	for i, writes := range commits {
		wg.Go(func() {
			<-start
			errs[i] = s.store.Commit(s.Context(), writes...)
		})
	}
	close(start)
	wg.Wait()
	var taken []int
	for i, err := range errs {
		if err == nil {
			taken = append(taken, i)
		} else if !errors.Is(err, storage.ErrConflict) {
			s.Fatalf("a commit that raced with others returned %v, want nil or a conflict", err)
		}
	}
	if len(taken) != 1 {
		s.Fatalf("the store took %d of %d commits that exclude each other, want 1", len(taken), len(commits))
	}
	return commits[taken[0]]
}

// testOneCreator is replicas racing for a lease, and then to take it over.
func testOneCreator(s subject) {
	for round := range rounds / 2 {
		key := fmt.Sprint("lease", round)
		var expect storage.Version
		for range 2 {
			commits := make([][]storage.Write, 4)
			for i := range commits {
				commits[i] = []storage.Write{put(key, expect, "", strconv.Itoa(i))}
			}
			winner := s.race(commits...)[0]
			s.wantGet(winner)
			expect = winner.Version
		}
	}
}

// testWriteSkew races commits that each change the record that the other checks.
func testWriteSkew(s subject) {
	for round := range rounds {
		a, b := create(fmt.Sprint("a", round)), create(fmt.Sprint("b", round))
		s.commit(a, b)
		change := put(b.Key, b.Version, "", "")
		if round%2 == 0 {
			change = remove(b.Key, b.Version)
		}
		s.race(
			padded(check(b.Key, b.Version), put(a.Key, a.Version, "", "")),
			padded(check(a.Key, a.Version), change),
		)
	}
}

// testWriteSkewOnAbsence races commits that each create the record that the
// other wants absent. There is no row to lock.
func testWriteSkewOnAbsence(s subject) {
	for round := range rounds {
		a, b := fmt.Sprint("a", round), fmt.Sprint("b", round)
		winner := s.race(padded(check(b, 0), create(a)), padded(check(a, 0), create(b)))
		s.wantList(storage.Query{Keys: []string{a, b}}, winner[1])
	}
}

// padded makes a commit last long enough to overlap with another.
func padded(check, write storage.Write) []storage.Write {
	writes := []storage.Write{check, write}
	for i := range 50 {
		writes = append(writes, create(fmt.Sprint("padding/", write.Key, "/", i)))
	}
	return writes
}

// testSnapshots has writers pass a token among records, each naming them in an
// order of its own, while readers want to see exactly one token at all times.
func testSnapshots(s subject) {
	const writers, moves = 3, rounds
	keys := make([]string, 12)
	puts := make([]storage.Write, len(keys))
	for i := range keys {
		keys[i] = fmt.Sprintf("holder%02d", i)
		puts[i] = put(keys[i], 0, "", "")
	}
	puts[0] = put(keys[0], 0, "token", "0")
	s.commit(puts...)

	var writing, reading sync.WaitGroup
	var done atomic.Bool
	for writer := range writers {
		writing.Go(func() {
			for moved := 0; moved < moves && !s.Failed(); {
				switch err := s.passToken(storage.Query{Reverse: writer%2 == 0}, len(keys)); {
				case err == nil:
					moved++
				case !errors.Is(err, storage.ErrConflict):
					s.Error(err)
				}
			}
		})
	}
	reading.Go(func() {
		for !done.Load() && !s.Failed() {
			if _, _, err := s.findToken(storage.Query{Keys: keys}, len(keys)); err != nil {
				s.Error(err)
			}
			if counts, err := s.store.Count(s.Context(), ""); err != nil || counts["token"] != 1 || counts[""] != len(keys)-1 {
				s.Errorf("Count returned %#v and %v, which is no state between two commits", counts, err)
			}
		}
	})
	writing.Wait()
	done.Store(true)
	reading.Wait()

	if token := s.list(storage.Query{Tags: []string{"token"}}); !s.Failed() && (len(token) != 1 || string(token[0].Value) != strconv.Itoa(writers*moves)) {
		s.Errorf("after %d commits that each added 1 to the token, it is %+v", writers*moves, token)
	}
}

func (s subject) findToken(q storage.Query, holders int) (records []storage.Record, at int, err error) {
	if records, err = s.store.List(s.Context(), q); err != nil {
		return nil, 0, fmt.Errorf("listing the records: %w", err)
	}
	isToken := func(r storage.Record) bool { return r.Tag == "token" }
	at = slices.IndexFunc(records, isToken)
	if len(records) != holders || at < 0 || slices.ContainsFunc(records[at+1:], isToken) {
		return nil, 0, fmt.Errorf("List(%s) returned %+v, which is no state between two commits", describe(q), records)
	}
	return records, at, nil
}

func (s subject) passToken(q storage.Query, holders int) error {
	records, at, err := s.findToken(q, holders)
	if err != nil {
		return err
	}
	count, err := strconv.Atoi(string(records[at].Value))
	if err != nil {
		return err
	}
	writes := make([]storage.Write, len(records))
	for i, r := range records {
		writes[i] = put(r.Key, r.Version, "", "")
	}
	next := &writes[(at+5)%len(writes)]
	next.Tag, next.Value = "token", []byte(strconv.Itoa(count+1))
	return s.store.Commit(s.Context(), writes...)
}
