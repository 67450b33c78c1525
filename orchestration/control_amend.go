package orchestration

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/record"
)

// Approve lets a wave that needs approval open. It may be given ahead.
func (m *Manager) Approve(ctx context.Context, id, wave string, options ...Option) error {
	return m.control(ctx, &controlRequest{id: id, options: options}, func(c *change) error {
		var names []string
		for _, w := range c.summary.header.Spec.Waves {
			names = append(names, w.Name)
		}
		switch i := slices.Index(names, wave); {
		case i < 0:
			return errorf(ErrNotFound, "orchestration %q has no wave %q%s", id, record.Clip(wave), document.Suggest(wave, names...))
		case !c.summary.header.Spec.Waves[i].Approval:
			return errorf(ErrState, "wave %q of orchestration %q needs no approval", wave, id)
		case slices.Contains(c.summary.header.Checkpoint.Approved, wave):
			return nil
		}
		c.summary.header.Checkpoint = c.summary.header.Checkpoint.Approve(wave)
		c.editHeader("approved wave %q", wave)
		return c.unfinished("approve")
	})
}

// Update changes the pace of the orchestration with the spec's ID: Parallel,
// Limits, Spacing, Estimate, Timeout, Overrun, Retries, MaxFailures, Deadline and
// Standing, and the waves' own Parallel and MaxFailures. Any other difference is an
// [ErrConflict] that names the field. A lower limit interrupts nothing.
//
// Postponements end at a new deadline. One that is added or brought forward
// forces nobody until [Spec.Notice] has passed.
func (m *Manager) Update(ctx context.Context, spec Spec, options ...Option) error {
	spec, err := normalize(spec)
	if err != nil {
		return err
	}
	return m.control(ctx, &controlRequest{id: spec.ID, options: options}, func(c *change) error {
		if err := c.summary.header.checkUpdate(spec); err != nil {
			return err
		}
		changed := differences(c.summary.header.Spec, spec)
		if len(changed) == 0 {
			return nil
		}
		c.summary.header.updateSpec(spec, c.now)
		c.editHeader("updated %s", strings.Join(changed, ", "))
		return c.unfinished("update")
	})
}

// checkUpdate refuses a spec that differs in what cannot change.
func (h *header) checkUpdate(spec Spec) error {
	if fixed := differences(h.Spec.updatedFrom(spec), spec); len(fixed) > 0 {
		return errorf(ErrConflict, "cannot change %s of orchestration %q: only the pace can change, so submit the rest under a new ID",
			strings.Join(fixed, ", "), spec.ID)
	}
	return nil
}

// maxInsertsSize keeps a header, with its spec, under the store's limit.
const maxInsertsSize = 8 << 20

// Insert adds runtimes to an unfinished orchestration, also ones that were
// skipped or canceled. They join the last wave, or their group's. The orchestration does not
// finish before its owner has resolved the targets and created the operations.
//
// A runtime that the spec excludes is added only by a selector that names its ID.
func (m *Manager) Insert(ctx context.Context, id string, targets Targets, options ...Option) error {
	var f faults
	targets.validate(&f, "targets")
	if len(f) > 0 {
		return f.err()
	}
	wanted, _ := json.Marshal(targets) // Targets hold only strings.
	return m.control(ctx, &controlRequest{id: id, options: options}, func(c *change) error {
		if err := c.unfinished("insert"); err != nil {
			return err
		}
		h := &c.summary.header
		for _, part := range targets.withExclusions(h.Spec.Targets.Exclude) {
			if err := h.addInsert(part); err != nil {
				return err
			}
		}
		c.editHeader("inserted %s", wanted)
		return nil
	})
}

// withExclusions returns targets that together select what t does, less the
// runtimes that the exclusions match and t does not name by ID.
func (t Targets) withExclusions(exclusions []Selector) []Targets {
	if len(exclusions) == 0 {
		return []Targets{t}
	}
	named := Targets{Exclude: t.Exclude}
	others := Targets{Exclude: slices.Concat(t.Exclude, exclusions)}
	for _, s := range t.Include {
		if len(s.IDs) > 0 {
			named.Include = append(named.Include, s)
		} else {
			others.Include = append(others.Include, s)
		}
	}
	return slices.DeleteFunc([]Targets{named, others}, func(t Targets) bool { return len(t.Include) == 0 })
}

// addInsert appends an insert, in place of any with the same targets.
func (h *header) addInsert(targets Targets) error {
	wanted, _ := json.Marshal(targets) // Targets hold only strings.
	size := len(wanted)
	var kept []insert
	for _, in := range h.Inserts {
		if data, _ := json.Marshal(in.Targets); !bytes.Equal(data, wanted) {
			size += len(data) + 64
			kept = append(kept, in)
		}
	}
	if size > maxInsertsSize {
		return errorf(ErrInvalid, "targets: the inserts of one orchestration would have %d bytes, and the limit is 8 MiB", size)
	}
	h.Inserts = append(kept, insert{Number: h.lastInsert() + 1, Targets: targets})
	return nil
}
