package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

const (
	// restTime is how long a file must be left alone before it is believed.
	restTime = 250 * time.Millisecond
	// suspectRestTime is the same for one that looks cut off. It is also the
	// coarsest step of any file system's modification times.
	suspectRestTime = 2 * time.Second
	// patience is how long to wait for a file that keeps changing.
	patience = 10 * time.Second
)

// FollowPolicy returns a function that gives the policy which is in the file
// now. It reads the file again only if that has changed, and returns the same
// pointer until then. It is safe for concurrent use.
//
// A file that is missing or invalid gives an error, on which a manager keeps
// the last good policy. One that is being written is waited for: it must rest
// for a quarter of a second, or for two seconds if it has shrunk or lost its
// last line end. A writer that stalls for longer should write another file
// and rename it. A pipe is read once. The policy's calendars are followed in the same way.
func FollowPolicy(path string) func(context.Context) (*window.Policy, error) {
	f := &policyFollower{file: follow(path, policyFormat), turn: newTurn()}
	return f.current
}

// FollowFleet returns a resolver for the fleet which is in the file now. It
// follows the file as [FollowPolicy] does.
func FollowFleet(path string) orchestration.RuntimeResolver {
	return orchestration.RuntimeResolverFunc(FollowInventory(path).Resolve)
}

// FollowInventory is [FollowFleet] for what [LoadInventory] reads. It gives the
// same pointer until the file changes.
func FollowInventory(path string, fields ...Field) InventoryFunc {
	return follow(path, fleetFormat(fields)).current
}

// InventoryFunc gives an inventory as it is now. It is an [orchestration.RuntimeResolver].
type InventoryFunc func(context.Context) (*Inventory, error)

// Resolve returns the runtimes of the inventory that match.
func (f InventoryFunc) Resolve(ctx context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
	inventory, err := f(ctx)
	if err != nil {
		return nil, err
	}
	return inventory.Fleet.Resolve(ctx, targets)
}

// turn is a lock that a context can stop waiting for.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }

// follower keeps what one file holds, and reads it again when it has changed.
type follower[T any] struct {
	path   string
	format format[T]
	turn   turn

	seen  fs.FileInfo // of the file that value and err are from
	value T
	err   error
	// The last good file's measures, to tell a part from the whole.
	size      int64
	endedLine bool
}

func follow[T any](path string, f format[T]) *follower[T] {
	return &follower[T]{path: path, format: f, turn: newTurn()}
}

func (f *follower[T]) current(ctx context.Context) (none T, err error) {
	if err := f.turn.take(ctx); err != nil {
		return none, err
	}
	defer f.turn.release()
	for began := time.Now(); time.Since(began) < patience; {
		if fresh, err := f.refresh(ctx); err != nil {
			return none, err
		} else if fresh {
			return f.value, f.err
		}
	}
	return none, fmt.Errorf("%s is still being written after %s", f.path, patience)
}

// refresh brings value and err up to date, unless the file changes meanwhile.
func (f *follower[T]) refresh(ctx context.Context) (fresh bool, err error) {
	if f.seen != nil && !f.seen.Mode().IsRegular() {
		return true, nil
	}
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		return false, err
	case f.seen != nil && sameVersion(f.seen, info):
		return true, nil
	case !info.Mode().IsRegular() && !info.IsDir():
		f.value, f.err = f.format.load(f.path)
		f.seen = info
		return true, nil
	}
	if rested, err := f.rest(ctx, info, restTime); !rested {
		return false, err
	}
	value, fault := f.format.load(f.path)
	if _, inContent := errors.AsType[*Error](fault); fault != nil && !inContent {
		return false, fault
	}
	endsLine, wait := endsWithLine(f.path, info.Size()), time.Duration(0)
	if info.Size() < f.size || f.endedLine && !endsLine {
		wait = suspectRestTime
	}
	if rested, err := f.rest(ctx, info, wait); !rested {
		return false, err
	}
	f.seen = info
	if age := time.Since(info.ModTime()); info.ModTime().Nanosecond() == 0 && age.Abs() < suspectRestTime {
		f.seen = nil // With times in whole seconds, the next change might not show.
	}
	if f.value, f.err = value, fault; fault == nil {
		f.size, f.endedLine = info.Size(), endsLine
	}
	return true, nil
}

// rest waits until the file is as old as age, and reports whether it is then
// still what info describes.
func (f *follower[T]) rest(ctx context.Context, info fs.FileInfo, age time.Duration) (bool, error) {
	if wait := age - max(time.Since(info.ModTime()), 0); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	now, err := os.Stat(f.path)
	return err == nil && sameVersion(info, now), err
}

func sameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// endsWithLine reports whether a file of the given size ends in a line end.
func endsWithLine(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	tail := make([]byte, min(size, 4))
	n, _ := file.ReadAt(tail, size-int64(len(tail)))                        // A file that has changed is read again anyway.
	return bytes.HasSuffix(bytes.TrimRight(tail[:n], "\x00"), []byte{'\n'}) // in UTF-16 and UTF-32 too
}
