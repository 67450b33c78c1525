package orchestration_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

// These tests know only this of the stored layout: that a key's parts
// include the IDs that it is about, and that a value has a format.

// records returns all that is stored.
func (w *world) records() []storage.Record {
	w.t.Helper()
	records, err := w.store.List(w.ctx, storage.Query{})
	w.ok(err)
	return records
}

func (w *world) recordsOf(id string) []storage.Record {
	return slices.DeleteFunc(w.records(), func(r storage.Record) bool { return !strings.Contains(r.Key, id) })
}

func (w *world) overwrite(r storage.Record, value []byte) {
	w.ok(w.store.Commit(w.ctx, storage.Write{Action: storage.Put, Key: r.Key, Expect: r.Version, Version: r.Version + 1, Tag: r.Tag, Value: value}))
}

func TestAnUnreadableRecordStopsOnlyItsOrchestrationAndIsLeftAlone(t *testing.T) {
	for name, value := range map[string]string{"damaged": `{"format":1,`, "upgrade": `{"format":999}`} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				w.publish(`{"default": "always"}`)
				for i := 0; ; i++ {
					id := fmt.Sprintf("victim%02d", i)
					o, r := w.launch(orch.Spec{ID: id, Targets: orch.IDs("a"), Start: at("Sun 00:00")})
					r.stop()
					records := w.recordsOf(id)
					if i == len(records) {
						assert.Positive(t, i)
						break
					}
					w.overwrite(records[i], []byte(value))

					_, driving := w.newManager(w.config).Reconcile(w.ctx, o.id)
					_, reading := w.client.Events(w.ctx, o.id, 0, 0)
					err := errors.Join(driving, reading)
					require.ErrorIs(t, err, orch.ErrUnreadable, records[i].Key)
					require.ErrorContains(t, err, fmt.Sprintf("%q", records[i].Key))
					require.ErrorContains(t, err, name)
					left, err := w.store.Get(w.ctx, records[i].Key)
					w.ok(err)
					assert.Equal(t, value, string(left.Value))
				}
				o, _ := w.launch(orch.Spec{})
				assert.Contains(t, o.end(), "succeeded")
				_, err := w.client.List(w.ctx, orch.Query{})
				w.ok(err)
			})
		})
	}
}

// The fleet takes more than one commit to create, and to delete.
func TestCreationAndDeletionGoOnAfterACrashBetweenAnyTwoCommits(t *testing.T) {
	const size = 2100
	spec := orch.Spec{ID: "large", Start: at("Sun 00:00"), Waves: []orch.Wave{{Name: "half", Size: percent(50)}}}
	for commits := 1; commits <= 7; commits++ {
		t.Run(fmt.Sprint("after ", commits), func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				for id := range strings.FieldsSeq(numbered(size)) {
					w.fleet = append(w.fleet, orch.Runtime{ID: id})
				}
				o := w.submit(spec)
				w.startOn(w.connect().cutAfter(commits)).crash()
				r := w.start()
				w.until("00:01")
				r.stop()
				waves := map[string]int{}
				for _, op := range o.operations() {
					waves[op.Wave]++
				}
				assert.Equal(t, map[string]int{"half": size / 2, "rest": size / 2}, waves)
				assert.Equal(t, map[orch.State]int{orch.Pending: size}, o.get().Counts)

				w.ok(o.cancel())
				dying := w.newManager(orch.Config{Store: w.connect().cutAfter(commits)})
				if err := dying.Delete(w.ctx, o.id); err != nil {
					require.ErrorIs(t, err, errNoDatabase)
					w.ok(o.delete())
				}
				assert.Empty(t, w.recordsOf(o.id))
			})
		})
	}
}

func TestIDsMayHoldSlashesSpacesAndPercentSigns(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.fleet = orch.Fleet{{ID: "r"}, {ID: "r/1 %2F"}}
		w.start()
		short, long := w.submit(orch.Spec{ID: "a"}), w.submit(orch.Spec{ID: "a/b 100%"})
		short.end()
		long.end()
		w.ok(short.delete())
		assert.Equal(t, "r succeeded, r/1 %2F succeeded", long.states())
		op, err := w.client.Operation(w.ctx, long.id, long.op("r/1 %2F").ID)
		w.ok(err)
		assert.Regexp(t, `^[\w.~-]+$`, op.ID)
	})
}

func TestPurgeTakesOnlyWhatEndedBefore(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		old, _ := w.launch(orch.Spec{ID: "old"})
		old.end()
		w.submit(orch.Spec{ID: "recent"}).end()
		w.submit(orch.Spec{ID: "unfinished"})
		deleted, err := w.client.Purge(w.ctx, at("00:07"))
		w.ok(err)
		assert.Equal(t, []string{"old"}, deleted)
		assert.Empty(t, w.recordsOf("old"))
	})
}

func TestReadersLearnOfARecordThatStopsTheOwner(t *testing.T) {
	scenario(t, "the-runtime", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Start: at("00:05")})
		r.stop()
		record := w.recordsOf("the-runtime")[0]
		w.overwrite(record, []byte("?"))
		w.start()
		require.Len(t, o.get().Problems, 1)
		assert.Contains(t, o.get().Problems[0], fmt.Sprintf("%q", record.Key))

		w.overwrite(w.recordsOf("the-runtime")[0], record.Value)
		assert.Equal(t, "succeeded 00:10", o.end())
		assert.Empty(t, o.get().Problems)
	})
}
