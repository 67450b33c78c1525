package storage

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

var (
	// ErrNotEmpty means that [Copy] found records in its destination.
	ErrNotEmpty = errors.New("the destination is not empty")

	// ErrSourceChanged means that something wrote to the source of a [Copy].
	ErrSourceChanged = errors.New("the source changed while it was being copied; stop every process that uses it")
)

const (
	// copyMarker is the key of a record that a destination has until its copy is
	// complete. It keeps two copies apart, and shows when one was killed.
	copyMarker = "unfinished-copy"

	copyPageRecords = 1000
	copyCommitSize  = 4 << 20
	copyUndoTimeout = time.Minute
)

// Copy copies every record, with its version, into a store that is empty, and
// returns how many there were. It then reads both stores again, and fails unless
// each holds just what was copied. It never writes to the source.
//
// Stop every process that uses either store first. Never drive the source again
// afterwards: both stores would run the same operations.
//
// After a failure Copy removes what it wrote, and its error says so if it could
// not. If its process is killed, the destination must be discarded.
func Copy(ctx context.Context, from, to Store) (int, error) {
	if err := refuseUnfinishedCopy(ctx, from); err != nil {
		return 0, fmt.Errorf("the source: %w", err)
	}
	if err := requireEmpty(ctx, to); err != nil {
		return 0, err
	}
	c := copier{from: from, to: to, marker: markerVersion(), written: map[string]Version{}}
	if err := c.run(ctx); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), copyUndoTimeout)
		defer cancel()
		if undoErr := c.undo(ctx); undoErr != nil {
			return 0, fmt.Errorf("%w; the destination may hold part of the copy and must be discarded, as emptying it failed: %w", err, undoErr)
		}
		return 0, err
	}
	return len(c.written), nil
}

var errUnfinishedCopy = errors.New("it holds a copy that is unfinished; unless that is still running, discard it")

func refuseUnfinishedCopy(ctx context.Context, store Store) error {
	_, err := store.Get(ctx, copyMarker)
	switch {
	case err == nil:
		return errUnfinishedCopy
	case errors.Is(err, ErrNotFound):
		return nil
	}
	return err
}

func requireEmpty(ctx context.Context, to Store) error {
	records, err := to.List(ctx, Query{Limit: 1})
	if err != nil {
		return fmt.Errorf("reading the destination: %w", err)
	}
	if len(records) == 0 {
		return nil
	}
	if err := refuseUnfinishedCopy(ctx, to); err != nil {
		return fmt.Errorf("%w: %w", ErrNotEmpty, err)
	}
	return ErrNotEmpty
}

func markerVersion() Version { return 1 + rand.N[Version](math.MaxInt64) }

// A copier is one call of [Copy].
type copier struct {
	from, to Store
	// marker is the version of the marker record, which every commit checks.
	marker Version
	// written has the version of each record that was sent to the destination.
	written map[string]Version
}

func (c *copier) run(ctx context.Context) error {
	if err := c.to.Commit(ctx, Write{Action: Put, Key: copyMarker, Version: c.marker, Value: []byte("{}")}); err != nil {
		return fmt.Errorf("writing to the destination: %w", err)
	}
	copied, err := readAll(ctx, c.from, func(page []Record) error { return c.write(ctx, page) })
	if err != nil {
		return fmt.Errorf("copying: %w", err)
	}
	result, err := readAll(ctx, c.to, nil)
	if err != nil {
		return fmt.Errorf("checking the destination: %w", err)
	}
	if result != copied {
		return errors.New("the destination does not hold what was written to it; is another process using it?")
	}
	// Versions are never used twice, so two equal readings show a source that stood still.
	source, err := readAll(ctx, c.from, nil)
	if err != nil {
		return fmt.Errorf("checking the source: %w", err)
	}
	if source != copied {
		return ErrSourceChanged
	}
	return c.finish(ctx)
}

// write sends records to the destination, in commits of a moderate size.
func (c *copier) write(ctx context.Context, records []Record) error {
	for len(records) > 0 {
		writes := []Write{{Action: Check, Key: copyMarker, Expect: c.marker}}
		for size := 0; len(records) > 0 && size < copyCommitSize; records = records[1:] {
			r := records[0]
			writes = append(writes, Write{Action: Put, Key: r.Key, Version: r.Version, Tag: r.Tag, Value: r.Value})
			c.written[r.Key] = r.Version
			size += len(r.Key) + len(r.Value)
		}
		if err := c.to.Commit(ctx, writes...); err != nil {
			return fmt.Errorf("writing to the destination: %w", err)
		}
	}
	return nil
}

// finish removes the marker.
func (c *copier) finish(ctx context.Context) error {
	if err := c.to.Commit(ctx, Write{Action: Delete, Key: copyMarker, Expect: c.marker}); err != nil {
		return fmt.Errorf("finishing the copy: %w", err)
	}
	return nil
}

// undo removes all that was written, and the marker last. It fails on a record
// that another process has written since, which is not the copy's to delete.
func (c *copier) undo(ctx context.Context) error {
	marker, err := c.to.Get(ctx, copyMarker)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if len(c.written) == 0 && marker.Version != c.marker {
		return nil // The copy never began.
	}
	// A new version keeps a commit whose answer was lost from landing afterwards.
	c.marker = markerVersion()
	if err := c.to.Commit(ctx, Write{Action: Put, Key: copyMarker, Expect: marker.Version, Version: c.marker, Value: []byte("{}")}); err != nil {
		return err
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(c.written)), copyPageRecords) {
		records, err := c.to.List(ctx, Query{Keys: keys})
		if err != nil {
			return err
		}
		var deletes []Write
		for _, r := range records {
			deletes = append(deletes, Write{Action: Delete, Key: r.Key, Expect: c.written[r.Key]})
		}
		if err := c.to.Commit(ctx, deletes...); err != nil {
			return err
		}
	}
	return c.finish(ctx)
}

type digest [sha256.Size]byte

// readAll returns a digest of a store's records, apart from the marker. It hands
// them to visit, unless that is nil, a page at a time.
func readAll(ctx context.Context, store Store, visit func([]Record) error) (digest, error) {
	sum := sha256.New()
	for q := (Query{Limit: copyPageRecords}); ; {
		page, err := store.List(ctx, q)
		if err != nil {
			return digest{}, err
		}
		if len(page) == 0 {
			return digest(sum.Sum(nil)), nil
		}
		q.After = page[len(page)-1].Key
		page = slices.DeleteFunc(page, func(r Record) bool { return r.Key == copyMarker })
		for _, r := range page {
			addToDigest(sum, r)
		}
		if visit != nil {
			if err := visit(page); err != nil {
				return digest{}, err
			}
		}
	}
}

func addToDigest(sum hash.Hash, r Record) {
	fmt.Fprintf(sum, "%q %d %q %d ", r.Key, r.Version, r.Tag, len(r.Value))
	sum.Write(r.Value)
}
