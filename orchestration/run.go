package orchestration

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/drydock/drydock/storage"
)

// Run submits a spec and drives it, and no other, until it has ended and its
// notices are out. The error is nil however it ended: look at the state. If
// another replica owns it, Run waits, and takes over should that one die. When
// ctx ends, Run stops as [Manager.Start] does and returns the context's error;
// running the same spec again carries on.
func (m *Manager) Run(ctx context.Context, spec Spec, options ...Option) (Orchestration, error) {
	return m.run(ctx, spec, options, untilEnded)
}

// RunUnattended is [Manager.Run] for scripts and tests, where nobody will step
// in. It returns [ErrBlocked] as soon as only a person can help: the
// orchestration is paused, awaits approval, or has only runtimes with no window.
func (m *Manager) RunUnattended(ctx context.Context, spec Spec, options ...Option) (Orchestration, error) {
	return m.run(ctx, spec, options, untilBlocked)
}

func (m *Manager) run(ctx context.Context, spec Spec, options []Option, mode mode) (Orchestration, error) {
	if _, err := m.kind(spec.Kind); err != nil {
		return Orchestration{}, errors.Join(spec.Validate(), err)
	}
	o, err := m.Submit(ctx, spec, options...)
	if err != nil {
		return o, err
	}
	bell, stop := m.signals.listen(stateChanged, o.ID)
	defer stop()
	d := newDriver(m, o.ID)
	for waiting := false; ; {
		err := d.drive(ctx, mode)
		if d.summary != nil {
			o = d.orchestration()
		}
		switch {
		case err == nil || permanent(err):
			return o, err
		case errors.Is(err, errUnfinished):
			continue
		case errors.Is(err, errOwned) && o.State.Ended() && o.UndeliveredNotices == 0 && d.stored().Pending == 0:
			return o, nil
		case !errors.Is(err, errOwned) && ctx.Err() == nil:
			d.log.Error(err, "Driving was interrupted, and is tried again")
		case errors.Is(err, errOwned) && !waiting:
			d.log.Info("Another process has the orchestration's lease; waiting to take over if that runs out")
		}
		waiting = errors.Is(err, errOwned)
		if err := doze(ctx, bell, m.config.PollInterval); err != nil {
			return o, err
		}
	}
}

// permanent reports whether trying again cannot help.
func permanent(err error) bool {
	for _, kind := range []error{ErrBlocked, ErrUnreadable, ErrNotFound, ErrInvalid, ErrState, storage.ErrInvalid} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}

// Start drives every orchestration of this manager's kinds until ctx ends, and
// outlasts any outage of the store. Then it starts nothing more, gives
// executors [Config.Grace] to finish, commits their answers, releases its
// leases and returns nil. It fits controller-runtime's Runnable.
func (m *Manager) Start(ctx context.Context) error {
	if len(m.config.Kinds) == 0 {
		return errorf(ErrInvalid, "this manager has no executor, so there is nothing for it to drive")
	}
	bell, stop := m.signals.listen(workArrived, "")
	defer stop()
	var (
		drivers sync.WaitGroup
		driven  sync.Map
	)
	defer drivers.Wait()
	for {
		ids, err := m.vacancies(ctx)
		if err != nil && ctx.Err() == nil {
			m.config.Logger.Error(err, "Cannot look for orchestrations to drive")
		}
		for _, id := range ids {
			if _, busy := driven.LoadOrStore(id, true); !busy {
				drivers.Go(func() {
					defer driven.Delete(id)
					m.adopt(ctx, id)
				})
			}
		}
		if doze(ctx, bell, m.config.PollInterval) != nil {
			return nil
		}
	}
}

// adopt drives an orchestration until it ends or another replica has it.
func (m *Manager) adopt(ctx context.Context, id string) {
	d := newDriver(m, id)
	for {
		err := d.drive(ctx, untilEnded)
		if err == nil || errors.Is(err, errOwned) || errors.Is(err, ErrNotFound) || errors.Is(err, ctx.Err()) {
			return
		}
		if errors.Is(err, errUnfinished) {
			continue
		}
		d.log.Error(err, "Cannot drive the orchestration")
		delay := m.config.PollInterval
		if permanent(err) {
			delay = max(delay, time.Minute) // Until a person has mended it.
		}
		if doze(ctx, nil, delay) != nil {
			return
		}
	}
}

// Pass is the outcome of [Manager.Reconcile].
type Pass struct {
	// Done says that the orchestration has ended and its notices are out.
	Done bool
	// After is when to call again. It is positive until Done, and at most 30
	// times [Config.PollInterval], so that controls and changed targets are noticed.
	After time.Duration
}

// Reconcile drives an orchestration for one pass, for controllers: it starts
// what is due, waits for those executor calls, commits, and leaves no goroutine
// behind. So the executor should answer quickly, with [Poll]. It holds the
// lease only during the call, and keeps what it has loaded for as long as
// nobody else drives. After an error, call it again: no answer is lost.
func (m *Manager) Reconcile(ctx context.Context, id string) (Pass, error) {
	var d *driver
	if parked, ok := m.parked.LoadAndDelete(id); ok {
		d = parked.(*driver)
	} else {
		d = newDriver(m, id)
	}
	err := d.drive(ctx, onePass)
	if err == nil {
		return Pass{Done: true}, nil
	}
	if !permanent(err) && (d.loaded() || d.unsettled != nil) {
		m.parked.Store(id, d)
	}
	pass := Pass{After: m.config.PollInterval}
	switch {
	case errors.Is(err, errUnfinished):
		pass.After = d.patience(m.now())
	case !errors.Is(err, errOwned) && !errors.Is(err, errDeposed):
		return pass, err
	}
	return pass, nil
}
