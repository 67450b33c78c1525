package orchestration

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/storage"
)

// Submit records an orchestration, and drives nothing. If the ID exists with
// the same spec it returns that one; with another, the error is [ErrConflict].
func (m *Manager) Submit(ctx context.Context, spec Spec, options ...Option) (Orchestration, error) {
	s, err := m.submit(ctx, spec, options)
	if err != nil {
		return Orchestration{}, err
	}
	m.offer(s)
	return s.presentAt(m.now()), nil
}

// submits is what a manager's calls of Submit share.
type submits struct {
	// turns has a *semaphore.Weighted for each kind. All orchestrations of a kind
	// take their serial numbers from one record, so two at once would only conflict.
	turns sync.Map

	mu     sync.Mutex
	lastID time.Time
}

// newID returns an ID that sorts after those that this manager has made before,
// also if the clock stands still.
func (s *submits) newID(now time.Time) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	now = now.Truncate(time.Microsecond)
	if now.Before(s.lastID.Add(time.Microsecond)) && now.After(s.lastID.Add(-time.Second)) {
		now = s.lastID.Add(time.Microsecond)
	}
	s.lastID = now
	microsecond := strconv.FormatInt(int64(now.Nanosecond()/1000), 36)
	return fmt.Sprintf("%s-%04s%s", now.Format("20060102-150405"), microsecond, randomName()[:6])
}

func (m *Manager) submit(ctx context.Context, spec Spec, options []Option) (s *summary, err error) {
	if spec.ID == "" {
		spec.ID = m.submits.newID(m.now())
	}
	if spec, err = normalize(spec); err != nil {
		return nil, err
	}
	stored, _ := m.submits.turns.LoadOrStore(spec.Kind, semaphore.NewWeighted(1))
	turn := stored.(*semaphore.Weighted)
	if err := turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer turn.Release(1)
	err = record.Contend(ctx, func() (err error) {
		s, err = m.trySubmit(ctx, spec, options)
		return err
	})
	if err == nil && spec.Reverts != "" && !spec.DryRun {
		err = m.completeCancel(ctx, &controlRequest{id: spec.Reverts, identity: identity{uid: s.header.Reverted.UID}, urgent: true})
	}
	return s, err
}

// kindRecord hands out the serial numbers of one kind.
type kindRecord struct {
	record.Stamp
	Serial int64 `json:"serial"`
}

// decodeKind returns the zero record for a kind that has had no orchestration.
func decodeKind(found record.Found, name string) (kind kindRecord, err error) {
	if stored, ok := found[kindTable.Key(name)]; ok {
		err = decode(stored, &kind)
	}
	return kind, err
}

func readKind(ctx context.Context, store storage.Store, name string) (kindRecord, error) {
	found, err := record.Fetch(ctx, store, kindTable.Key(name))
	if err != nil {
		return kindRecord{}, err
	}
	return decodeKind(found, name)
}

func (m *Manager) trySubmit(ctx context.Context, spec Spec, options []Option) (*summary, error) {
	id, kindKey := spec.ID, kindTable.Key(spec.Kind)
	found, err := record.Fetch(ctx, m.store, append(summaryKeys(id), trashTable.Key(id), kindKey)...)
	if err != nil {
		return nil, err
	}
	if _, exists := found[headerTable.Key(id)]; exists {
		s, err := decodeSummary(id, found)
		if err != nil {
			return nil, err
		}
		if keys := differences(s.header.Spec, spec); len(keys) > 0 {
			return nil, errorf(ErrConflict, "orchestration %q already exists, with another value for %s", id, strings.Join(keys, ", "))
		}
		return s, record.Confirm(ctx, m.store, found.Of(headerTable.Key(id)))
	}
	s := &summary{id: id}
	if s.store, err = decodeStoreState(found); err != nil {
		return nil, err
	}
	if trash, ok := found[trashTable.Key(id)]; ok {
		if err := m.emptyTrash(ctx, trash); err != nil {
			return nil, err
		}
	}
	superseded, err := m.findSuperseded(ctx, spec)
	if err != nil {
		return nil, err
	}
	reverted, err := m.findReverted(ctx, spec)
	if err != nil {
		return nil, err
	}
	kind, err := decodeKind(found, spec.Kind)
	if err != nil {
		return nil, err
	}
	kind.Serial++

	now := m.now()
	s.header = header{
		Spec: spec, UID: randomName(), Serial: kind.Serial, SupersededUIDs: superseded,
		State: Pending, CreatedAt: now, UpdatedAt: now,
	}
	if reverted != nil {
		s.header.Reverted = reverted.header.asReverted()
	}
	var w record.Writes
	s.progress.Events = journal.Append(&w, id, 0, []journal.Event{controlEvent("submitted", options, now)})
	w.Put(headerTable.Key(id), 0, string(Pending), &s.header)
	w.Put(progressTable.Key(id), 0, "", &s.progress)
	w.Put(inboxTable.Key(id), 0, "", &s.inbox)
	w.Put(lease.Key(id), 0, "", lease.Free(spec.Kind, s.header.Format))
	w.Put(kindKey, found[kindKey].Version, "", &kind)
	w.Check(trashTable.Key(id), 0)
	if reverted != nil && !spec.DryRun {
		return s, m.commitRevert(ctx, w, &s.header, reverted, options)
	}
	return s, w.Do(ctx, m.store)
}

// findSuperseded returns the UIDs of the orchestrations that a spec supersedes.
// It refuses a misspelt ID, which would let the old rollout run on.
func (m *Manager) findSuperseded(ctx context.Context, spec Spec) (map[string]string, error) {
	keys := make([]string, len(spec.Supersedes))
	for i, id := range spec.Supersedes {
		keys[i] = headerTable.Key(id)
	}
	found, err := record.Fetch(ctx, m.store, keys...)
	if err != nil {
		return nil, err
	}
	var f faults
	uids := map[string]string{}
	for i, id := range spec.Supersedes {
		stored, ok := found[keys[i]]
		if !ok {
			f.check(fmt.Sprintf("supersedes[%d]", i), fmt.Errorf("there is no orchestration %q", id))
			continue
		}
		var h header
		if err := decode(stored, &h); err != nil {
			return nil, err
		}
		uids[id] = h.UID
	}
	return uids, f.err()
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
