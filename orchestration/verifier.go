package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/strategy"
)

// Verifier checks the health of a wave that has passed, during its soak and at
// the end of it. An error pauses the orchestration, and a [Temporary] one only
// delays it.
type Verifier interface {
	Verify(ctx context.Context, soak Soak) error
}

// VerifierFunc makes a function a [Verifier].
type VerifierFunc func(ctx context.Context, soak Soak) error

// Verify calls f.
func (f VerifierFunc) Verify(ctx context.Context, soak Soak) error { return f(ctx, soak) }

// Soak is a wave that is being watched before the next one opens.
type Soak struct {
	Orchestration Orchestration `json:"orchestration"`
	Wave          string        `json:"wave"`
	// Runtimes are those of the wave on which the operation has succeeded.
	Runtimes []Runtime `json:"runtimes"`
	// Final says that the soak is over, and this check decides.
	Final bool `json:"final"`
}

func (d *driver) verify(plan strategy.Plan, now time.Time) {
	verifier := d.m.config.Verifier
	if !plan.Verify || verifier == nil || d.header.State.stopped() || !d.waves.Checkpoint().Equal(d.header.Checkpoint) {
		return
	}
	// A rebuilt strategy has lost any verdict that was not committed.
	checkpoint := d.header.Checkpoint
	if watched := (watch{d.waves, checkpoint.Wave, checkpoint.Passed}); d.watched != watched && !d.verifier.busy {
		d.watched = watched
		d.verifier.hurry()
	}
	if !d.due(&d.verifier, now) {
		return
	}
	o := d.orchestration()
	soak := Soak{Orchestration: o, Wave: o.Wave, Final: !now.Before(o.SoakUntil)}
	for _, t := range d.tasks {
		if t.Wave == checkpoint.Wave && t.State == Succeeded {
			soak.Runtimes = append(soak.Runtimes, cloneRuntime(t.Runtime))
		}
	}
	next := now.Add(d.m.config.VerifyInterval)
	if !soak.Final {
		next = soonest(next, o.SoakUntil)
	}
	d.verifier.schedule(now, next)
	d.begin(&d.verifier, noTimeout, func(ctx context.Context) (func(time.Time), error) {
		err := guard(func() error { return verifier.Verify(ctx, soak) })
		if IsTemporary(err) || err != nil && ctx.Err() != nil {
			return nil, err
		}
		if err != nil {
			err = errors.New(clip(err.Error()))
		}
		return func(time.Time) {
			if d.waves == d.watched.waves && d.waves.Checkpoint().Equal(checkpoint) {
				d.waves.Verified(now, err)
			} else {
				d.verifier.hurry()
			}
		}, nil
	})
}

// watch identifies the soak that the verifier is being asked about.
type watch struct {
	waves  *strategy.Waves
	wave   int
	passed time.Time
}
