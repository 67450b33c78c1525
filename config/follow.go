package config

import (
	"bytes"
	"context"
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
// and rename it. A pipe is read once.
func FollowPolicy(path string) func(context.Context) (*window.Policy, error) {
	f := follow(path, policyFormat)
	return func(ctx context.Context) (*window.Policy, error) {
		file, err := f.current(ctx)
		return file.policy, err
	}
}

// FollowFleet returns a resolver for the fleet which is in the file now. It
// follows the file as [FollowPolicy] does.
func FollowFleet(path string) orchestration.RuntimeResolver {
	f := follow(path, fleetFormat)
	return orchestration.RuntimeResolverFunc(func(ctx context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
		fleet, err := f.current(ctx)
		if err != nil {
			return nil, err
		}
		return fleet.Resolve(ctx, targets)
	})
}

type follower[T any] struct {
	path   string
	format format[T]
	turn   chan struct{} // a lock that a context can stop waiting for

	seen  fs.FileInfo // of the file that value and err are from
	value T
	err   error
	// The last good file's measures, to tell a part from the whole.
	size      int
	endedLine bool
}

func follow[T any](path string, f format[T]) *follower[T] {
	return &follower[T]{path: path, format: f, turn: make(chan struct{}, 1)}
}

func (f *follower[T]) current(ctx context.Context) (none T, err error) {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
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
	data, err := f.format.slurpFile(f.path)
	if err != nil {
		return false, err
	}
	size, endsLine, wait := len(data), endsWithLine(data), time.Duration(0)
	if size < f.size || f.endedLine && !endsLine {
		wait = suspectRestTime
	}
	if rested, err := f.rest(ctx, info, wait); !rested {
		return false, err
	}
	f.seen = info
	if age := time.Since(info.ModTime()); info.ModTime().Nanosecond() == 0 && age.Abs() < suspectRestTime {
		f.seen = nil // With times in whole seconds, the next change might not show.
	}
	if f.value, f.err = f.format.decode(f.path, data); f.err == nil {
		f.size, f.endedLine = size, endsLine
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

func endsWithLine(data []byte) bool {
	return bytes.HasSuffix(bytes.TrimRight(data, "\x00"), []byte{'\n'}) // in UTF-16 too
}
