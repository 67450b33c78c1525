package record

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/drydock/drydock/internal/sleep"
	"github.com/drydock/drydock/storage"
)

// pauses are the waits between the attempts of one call to Do or Resume.
var pauses = [...]time.Duration{5 * time.Millisecond, 25 * time.Millisecond, 125 * time.Millisecond}

// Do commits the writes, and sends them again a few times while the store's
// answer leaves the outcome open. It returns
//
//   - nil if they were applied;
//   - an error that matches [ErrUnknown], and the store's last error, if it
//     cannot tell. [Resume] takes it from there;
//   - any other error if they were not applied and never will be: a
//     [*storage.ConflictError], [storage.ErrInvalid], or the error of a context
//     that had ended before the call.
func Do(ctx context.Context, store storage.Store, writes ...storage.Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return insist(ctx, store, &Commit{writes: writes})
}

// Resume is [Do] for writes whose outcome was unknown before. Do itself would
// take a conflict with their own earlier attempt for a failure.
func Resume(ctx context.Context, store storage.Store, writes ...storage.Write) error {
	return insist(ctx, store, &Commit{writes: writes, inDoubt: true})
}

func insist(ctx context.Context, store storage.Store, c *Commit) error {
	err := c.Send(ctx, store)
	for _, pause := range pauses {
		if settled(err) {
			break
		}
		if ended := sleep.For(ctx, pause); ended != nil {
			if !errors.Is(err, ended) {
				err = fmt.Errorf("%w (%w)", err, ended)
			}
			break
		}
		err = c.Send(ctx, store)
	}
	if settled(err) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnknown, err)
}

const (
	maxContests     = 200
	maxContestPause = time.Second
)

// Contend repeats a function that reads and then commits, for as long as other
// writers get in first. The first repeat comes at once. Later ones wait for a
// random time that grows quickly, so that many contenders soon take turns.
func Contend(ctx context.Context, try func() error) error {
	var spread time.Duration
	for tries := 1; ; tries++ {
		began := time.Now()
		err := try()
		if !Conflicted(err) || tries == maxContests {
			return err
		}
		if spread > 0 {
			if err := sleep.For(ctx, rand.N(spread)); err != nil {
				return err
			}
		}
		took := max(time.Since(began), 100*time.Microsecond)
		spread = min(4*max(spread, took), maxContestPause)
	}
}
