package orchestration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/storage"
)

// maxExceptions keeps the store's record small, as every reader of an orchestration reads it too.
const maxExceptions = 1000

// StorePause is a pause of everything on a store.
type StorePause struct {
	// By and Reason say who asked for it and why, if they were given.
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// Except has the IDs of the orchestrations that it does not hold, in order.
	Except []string `json:"except,omitempty"`
}

// String says who paused everything, when and why, as a clause.
func (p StorePause) String() string {
	text := fmt.Sprintf("%s paused everything at %s", cmp.Or(p.By, "somebody"), formatTime(p.Since))
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// PauseAll stops all starts on the store. Once it has returned, no operation
// becomes in progress on any replica, in any orchestration but those with the IDs
// in except, which need not exist yet. No wave opens, and nothing new is
// announced. Operations in progress run to their end, and orchestrations keep
// their own states and pauses.
//
// Calling it again replaces the exceptions. It cannot bind a process of the
// first release: see [StoreStatus.Unbound].
func (m *Manager) PauseAll(ctx context.Context, except []string, options ...Option) error {
	except = slices.Compact(slices.Sorted(slices.Values(except)))
	if len(except) > maxExceptions {
		return errorf(ErrInvalid, "except: there are %d, and the limit is 1,000", len(except))
	}
	if err := checkNames("except", except); err != nil {
		return err
	}
	asked := merge(options)
	_, err := m.changeStore(ctx, func(r *storeRecord) bool {
		pause := StorePause{By: asked.by, Reason: asked.reason, Since: m.now(), Except: except}
		if was := r.Pause; was != nil {
			// It is still the same pause, so what is not given again stays.
			pause = StorePause{By: cmp.Or(asked.by, was.By), Reason: cmp.Or(asked.reason, was.Reason), Since: was.Since, Except: except}
			if pause.By == was.By && pause.Reason == was.Reason && slices.Equal(except, was.Except) {
				return false
			}
		}
		r.Pause = &pause
		return true
	})
	return err
}

// ResumeAll ends the pause of [Manager.PauseAll], if there is one. An
// orchestration that has a pause of its own keeps it. Who asks and why goes to [Config.Logger].
func (m *Manager) ResumeAll(ctx context.Context, options ...Option) error {
	_, err := m.changeStore(ctx, func(r *storeRecord) bool {
		paused := r.Pause != nil
		r.Pause = nil
		return paused
	})
	if err == nil {
		m.logRequest("Everything was resumed", options)
	}
	return err
}

// MarkRepaired tells the guards that runtimes on which operations have failed
// are up again. It does nothing for a runtime that no failure has left broken,
// and nothing about one that is down by its labels. Who asks and why goes to [Config.Logger].
func (m *Manager) MarkRepaired(ctx context.Context, runtimes []string, options ...Option) error {
	runtimes, err := checkRuntimeIDs(runtimes)
	if err != nil {
		return err
	}
	defer m.ledger.Changed()
	defer m.ledger.CheckSoon()
	for chunk := range slices.Chunk(runtimes, controlChunk) {
		if err := record.Contend(ctx, func() error { return m.markRepaired(ctx, chunk) }); err != nil {
			return err
		}
	}
	m.logRequest("Marked as repaired: "+describeRuntimes(runtimes), options)
	return nil
}

// logRequest tells of a control that belongs to no orchestration, and so has no event.
func (m *Manager) logRequest(what string, options []Option) {
	asked := merge(options)
	m.config.Logger.Info(what, "by", asked.by, "reason", asked.reason)
}

func (m *Manager) markRepaired(ctx context.Context, runtimes []string) error {
	keys := []string{storeTable.Key()}
	for _, runtime := range runtimes {
		keys = append(keys, guard.DownKey(runtime))
	}
	found, err := record.Fetch(ctx, m.store, keys...)
	if err != nil {
		return err
	}
	state, err := decodeStoreState(found)
	if err != nil {
		return err
	}
	var w record.Writes
	var unchanged []storage.Record
	for _, runtime := range runtimes {
		down, err := guard.DownOf(found, runtime)
		if err != nil {
			return err
		}
		if len(down.Breakages) == 0 {
			unchanged = append(unchanged, found.Of(guard.DownKey(runtime)))
			continue
		}
		repaired := down.Condition
		repaired.Breakages = nil
		down.Become(&w, repaired, state.LongestRest, m.now())
	}
	if w.Len() == 0 {
		return record.Confirm(ctx, m.store, unchanged...)
	}
	return w.Do(ctx, m.store)
}

// checkRuntimeIDs returns the IDs in order, each once.
func checkRuntimeIDs(runtimes []string) ([]string, error) {
	if len(runtimes) == 0 {
		return nil, errorf(ErrInvalid, "name at least one runtime")
	}
	return slices.Compact(slices.Sorted(slices.Values(runtimes))), checkNames("runtimes", runtimes)
}

func checkNames(place string, names []string) error {
	var f faults
	for i, name := range names {
		if err := record.CheckName(name); err != nil && len(f) < maxRefusals {
			f.check(fmt.Sprintf("%s[%d]", place, i), err)
		}
	}
	return f.err()
}
