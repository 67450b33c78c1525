package orchestration

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// lock is what all orchestrations share about one runtime. It is taken and
// released in the commits that start and end an operation, so it outlives a
// crash and never outlives the operation.
type lock struct {
	stamp
	// Holder is the orchestration that has an operation in progress here.
	Holder string `json:"holder,omitempty"`
	// Started has, by kind, the latest orchestration to have started here. The
	// first of a kind overtakes nobody and is left out.
	Started map[string]starter `json:"started,omitempty"`

	key     string
	version storage.Version
}

type starter struct {
	Orchestration string `json:"orchestration"`
	Serial        int64  `json:"serial"`
}

// decodeLock returns a free lock for a runtime that has no record.
func decodeLock(records map[string]storage.Record, runtime string) (lock, error) {
	l := lock{key: lockTable.key(runtime)}
	record, ok := records[l.key]
	if !ok {
		return l, nil
	}
	l.version = record.Version
	return l, decode(record, &l)
}

// readLocks calls found with the lock of each task's runtime.
func readLocks(ctx context.Context, store storage.Store, tasks []*task, found func(*task, lock)) error {
	for page := range slices.Chunk(tasks, pageSize) {
		keys := make([]string, len(page))
		for i, t := range page {
			keys[i] = lockTable.key(t.Runtime.ID)
		}
		records, err := fetch(ctx, store, keys...)
		if err != nil {
			return err
		}
		for _, t := range page {
			l, err := decodeLock(records, t.Runtime.ID)
			if err != nil {
				return err
			}
			found(t, l)
		}
	}
	return nil
}

// take returns the lock as it will be once the writes are committed.
func (l lock) take(w *writeSet, h *header) *lock {
	l.Holder = h.Spec.ID
	if h.Serial > max(1, l.Started[h.Spec.Kind].Serial) {
		started := map[string]starter{}
		maps.Copy(started, l.Started)
		started[h.Spec.Kind], l.Started = starter{h.Spec.ID, h.Serial}, started
	}
	l.version = w.put(l.key, l.version, "", &l)
	return &l
}

func (l lock) release(w *writeSet) {
	if l.Holder = ""; len(l.Started) == 0 {
		w.delete(l.key, l.version)
	} else {
		w.put(l.key, l.version, "", &l)
	}
}

// overtaker names a later orchestration of the same kind that has started here.
func (l lock) overtaker(h *header) string {
	if s := l.Started[h.Spec.Kind]; s.Serial > h.Serial {
		return s.Orchestration
	}
	return ""
}

// admission is a proposed start that may go ahead, with the free lock that it is to take.
type admission struct {
	*task
	window window.Span
	free   lock
}

// admit checks proposed starts against what other orchestrations have done.
// Those that do not pass are held or ended, and the strategy proposes others.
func (d *driver) admit(ctx context.Context, starts []strategy.Start, now time.Time) ([]admission, error) {
	tasks, windows := make([]*task, 0, len(starts)), make([]window.Span, 0, len(starts))
	for _, start := range starts {
		// An unsaved task is saved first, and starts in the next commit.
		if t := d.byRuntime[start.ID]; !t.dirty {
			tasks, windows = append(tasks, t), append(windows, start.Window)
		}
	}
	successors, err := d.successors(ctx, tasks)
	if err != nil {
		return nil, err
	}
	admitted := make([]admission, 0, len(tasks))
	judge := func(t *task, l lock) {
		span := windows[0]
		windows = windows[1:]
		switch later := l.overtaker(&d.header); {
		case t.Retry && later != "":
			d.move(t, Failed, fmt.Sprintf("the retry was refused: the later orchestration %q has since started on this runtime", later), now)
		case successors[t] != "":
			d.move(t, Skipped, supersededMessage(successors[t]), now)
		case l.Holder != "":
			t.lockedBy, d.locked = l.Holder, append(d.locked, t)
			d.track(t)
		default:
			admitted = append(admitted, admission{t, span, l})
		}
	}
	if d.contended || d.header.Serial > 1 {
		err = readLocks(ctx, d.m.store, tasks, judge)
		return admitted, err
	}
	// The first orchestration of a kind seldom finds a lock record. It saves the
	// round trip until a commit, which expects there to be none, says otherwise.
	for _, t := range tasks {
		judge(t, lock{key: lockTable.key(t.Runtime.ID)})
	}
	return admitted, nil
}

// recheckLocks frees the tasks whose runtimes another orchestration has let go.
func (d *driver) recheckLocks(ctx context.Context) error {
	err := readLocks(ctx, d.m.store, d.locked, func(t *task, l lock) {
		if t.State != Pending {
			l.Holder = ""
		}
		if t.lockedBy != l.Holder {
			t.lockedBy = l.Holder
			d.track(t)
		}
	})
	d.locked = slices.DeleteFunc(d.locked, func(t *task) bool { return t.lockedBy == "" })
	return err
}
