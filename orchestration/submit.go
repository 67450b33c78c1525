package orchestration

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"
)

// Submit records an orchestration, and drives nothing. If the ID exists with
// the same spec it returns that one; with another, the error is [ErrConflict].
func (m *Manager) Submit(ctx context.Context, spec Spec, options ...Option) (Orchestration, error) {
	if spec.ID == "" {
		spec.ID = m.now().Format("20060102-150405-") + randomName()
	}
	spec, err := normalize(spec)
	if err != nil {
		return Orchestration{}, err
	}
	var s *summary
	err = contend(ctx, func() (err error) {
		s, err = m.submit(ctx, spec, options)
		return err
	})
	if err != nil {
		return Orchestration{}, err
	}
	m.signals.send("", workArrived)
	return s.orchestration(), nil
}

// kindRecord hands out the serial numbers of one kind.
type kindRecord struct {
	stamp
	Serial int64 `json:"serial"`
}

func (m *Manager) submit(ctx context.Context, spec Spec, options []Option) (*summary, error) {
	id, kindKey := spec.ID, kindTable.key(spec.Kind)
	records, err := fetch(ctx, m.store, append(summaryKeys(id), trashTable.key(id), kindKey)...)
	if err != nil {
		return nil, err
	}
	if _, exists := records[headerTable.key(id)]; exists {
		s, err := decodeSummary(id, records)
		if err != nil {
			return nil, err
		}
		if keys := differences(s.header.Spec, spec); len(keys) > 0 {
			return nil, errorf(ErrConflict, "orchestration %q already exists, with another value for %s", id, strings.Join(keys, ", "))
		}
		return s, nil
	}
	if trash, ok := records[trashTable.key(id)]; ok {
		if err := m.emptyTrash(ctx, trash); err != nil {
			return nil, err
		}
	}
	if err := m.checkSuperseded(ctx, spec); err != nil {
		return nil, err
	}
	var kind kindRecord
	if record, ok := records[kindKey]; ok {
		if err := decode(record, &kind); err != nil {
			return nil, err
		}
	}
	kind.Serial++

	now := m.now()
	s := &summary{id: id, header: header{
		Spec: spec, UID: randomName(), Serial: kind.Serial, State: Pending, CreatedAt: now, UpdatedAt: now,
	}}
	var w writeSet
	s.logEvents(&w, &s.progress, []eventRecord{controlEvent("submitted", options, now)})
	w.put(headerTable.key(id), 0, Pending, &s.header)
	w.put(progressTable.key(id), 0, "", &s.progress)
	w.put(inboxTable.key(id), 0, "", &s.inbox)
	w.put(leaseTable.key(id), 0, "", &leaseRecord{Kind: spec.Kind})
	w.put(kindKey, records[kindKey].Version, "", &kind)
	w.check(trashTable.key(id), 0)
	return s, w.commit(ctx, m.store)
}

// checkSuperseded refuses a misspelt ID, which would let the old rollout run on.
func (m *Manager) checkSuperseded(ctx context.Context, spec Spec) error {
	keys := make([]string, len(spec.Supersedes))
	for i, id := range spec.Supersedes {
		keys[i] = headerTable.key(id)
	}
	records, err := fetch(ctx, m.store, keys...)
	if err != nil {
		return err
	}
	var f faults
	for i, key := range keys {
		if _, ok := records[key]; !ok {
			f.check(fmt.Sprintf("supersedes[%d]", i), fmt.Errorf("there is no orchestration %q", spec.Supersedes[i]))
		}
	}
	return f.err()
}

// normalize validates a spec, and returns a copy of it as the store will give it back.
func normalize(spec Spec) (Spec, error) {
	if err := spec.Validate(); err != nil {
		return Spec{}, err
	}
	data, err := json.Marshal(spec)
	if err != nil {
		return Spec{}, errorf(ErrInvalid, "the spec cannot be stored: %w", err)
	}
	if len(data) > maxSpecSize {
		return Spec{}, errorf(ErrInvalid, "the spec has %d bytes, and the limit is 16 MiB", len(data))
	}
	var stored Spec
	return stored, json.Unmarshal(data, &stored)
}

// differences names the keys in which two normalized specs differ.
func differences(a, b Spec) (keys []string) {
	fields := func(s Spec) (fields map[string]json.RawMessage) {
		data, _ := json.Marshal(s) // Both have been through JSON before.
		_ = json.Unmarshal(data, &fields)
		return fields
	}
	x, y := fields(a), fields(b)
	all := maps.Clone(x)
	maps.Copy(all, y)
	for _, key := range sortedKeys(all) {
		if !bytes.Equal(x[key], y[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }

// contend repeats a read-and-commit for as long as other writers get in first.
func contend(ctx context.Context, try func() error) error {
	for tries := 0; ; tries++ {
		err := try()
		if !overtaken(err) || tries == 200 {
			return err
		}
		if tries > 2 {
			if err := doze(ctx, nil, time.Duration(tries)*100*time.Microsecond); err != nil {
				return err
			}
		}
	}
}
