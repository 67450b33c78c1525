package storagetest_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/storagetest"
)

// broken is a good store with its Commit or List replaced.
type broken struct {
	storage.Store
	commit func(context.Context, storage.Store, []storage.Write) error
	list   func(context.Context, storage.Store, storage.Query) ([]storage.Record, error)
}

func (b broken) Commit(ctx context.Context, writes ...storage.Write) error {
	if b.commit == nil {
		return b.Store.Commit(ctx, writes...)
	}
	return b.commit(ctx, b.Store, writes)
}

func (b broken) List(ctx context.Context, q storage.Query) ([]storage.Record, error) {
	if b.list == nil {
		return b.Store.List(ctx, q)
	}
	return b.list(ctx, b.Store, q)
}

// roundTrip lets other goroutines in, as waiting for a database does.
func roundTrip() { <-time.After(200 * time.Microsecond) }

func oneByOne(ctx context.Context, s storage.Store, writes []storage.Write) error {
	for _, w := range writes {
		if err := s.Commit(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func without(writes []storage.Write, drop func(storage.Write) bool) []storage.Write {
	return slices.DeleteFunc(slices.Clone(writes), drop)
}

// checksFirst is right until two commits overlap: it makes some checks in a
// transaction of their own.
func checksFirst(ofAbsence bool) broken {
	early := func(w storage.Write) bool { return w.Action == storage.Check && (w.Expect == 0) == ofAbsence }
	return broken{commit: func(ctx context.Context, s storage.Store, writes []storage.Write) error {
		if err := s.Commit(ctx, without(writes, func(w storage.Write) bool { return !early(w) })...); err != nil {
			return err
		}
		roundTrip()
		return s.Commit(ctx, without(writes, early)...)
	}}
}

var oneWriter sync.Mutex

var faults = map[string]struct {
	store    broken
	caughtBy string
}{
	"not atomic": {broken{commit: oneByOne}, "Atomicity"},
	"checks ignored": {broken{commit: func(ctx context.Context, s storage.Store, writes []storage.Write) error {
		return s.Commit(ctx, without(writes, func(w storage.Write) bool { return w.Action == storage.Check })...)
	}}, "Expectations"},
	"checks not locked":            {checksFirst(false), "WriteSkew"},
	"checks of absence not locked": {checksFirst(true), "WriteSkewOnAbsence"},
	"commits seen in part": {broken{commit: func(ctx context.Context, s storage.Store, writes []storage.Write) error {
		oneWriter.Lock()
		defer oneWriter.Unlock()
		for _, w := range writes {
			if err := s.Commit(ctx, storage.Write{Action: storage.Check, Key: w.Key, Expect: w.Expect}); err != nil {
				return err
			}
		}
		if err := s.Commit(ctx, writes[:len(writes)/2]...); err != nil {
			return err
		}
		roundTrip()
		return s.Commit(ctx, writes[len(writes)/2:]...)
	}}, "Snapshots"},
	"values rewritten": {broken{commit: func(ctx context.Context, s storage.Store, writes []storage.Write) error {
		writes = slices.Clone(writes)
		for i := range writes {
			writes[i].Value = bytes.ToValidUTF8(writes[i].Value, nil)
		}
		return s.Commit(ctx, writes...)
	}}, "Exactness"},
	"wrong order": {broken{list: func(ctx context.Context, s storage.Store, q storage.Query) ([]storage.Record, error) {
		records, err := s.List(ctx, q)
		if !q.Reverse {
			slices.SortStableFunc(records, func(a, b storage.Record) int {
				return strings.Compare(strings.ToLower(a.Key), strings.ToLower(b.Key))
			})
		}
		return records, err
	}}, "Order"},
	"no keys taken for all": {broken{list: func(ctx context.Context, s storage.Store, q storage.Query) ([]storage.Record, error) {
		q.Keys = append([]string(nil), q.Keys...)
		return s.List(ctx, q)
	}}, "Order"},
	"offset ignored": {broken{list: func(ctx context.Context, s storage.Store, q storage.Query) ([]storage.Record, error) {
		q.Offset = 0
		return s.List(ctx, q)
	}}, "Queries"},
}

// The suite runs in a child process, since its failure is what is wanted.
func TestBrokenStoresFail(t *testing.T) {
	const variable = "DRYDOCK_TEST_FAULT"
	if fault, ok := faults[os.Getenv(variable)]; ok {
		storagetest.Run(t, func(*testing.T) storage.Store {
			fault.store.Store = memory.New()
			return fault.store
		})
		return
	}
	for name, fault := range faults {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$/^"+fault.caughtBy+"$")
		cmd.Env = append(os.Environ(), variable+"="+name)
		output, err := cmd.CombinedOutput()
		assert.Error(t, err, name)
		assert.Contains(t, string(output), "--- FAIL: "+t.Name()+"/"+fault.caughtBy+" ", name)
		assert.NotContains(t, string(output), "panic", name)
	}
}
