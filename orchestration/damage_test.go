package orchestration_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
)

// plantLock stores a value as the lock of a runtime that has none.
func (w *world) plantLock(runtime, value string) storage.Write {
	key := "lock\x1f" + runtime
	w.ok(w.store.Commit(w.ctx, storage.Write{Action: storage.Put, Key: key, Version: 1, Value: []byte(value)}))
	return storage.Write{Action: storage.Delete, Key: key, Expect: 1}
}

func TestAnUnreadableLockHoldsOnlyItsRuntime(t *testing.T) {
	for advice, value := range map[string]string{"damaged": `{"format":1,`, "upgrade": `{"format":999}`} {
		t.Run(advice, func(t *testing.T) {
			scenario(t, "a b c", func(t *testing.T, w *world) {
				removal := w.plantLock("a", value)
				first, _ := w.launch(orch.Spec{ID: "first"})
				second := w.submit(orch.Spec{ID: "second"})
				w.until("00:30")
				for _, o := range []submitted{first, second} {
					require.Equal(t, "a pending, b succeeded, c succeeded", o.states())
					assert.Equal(t, strategy.WaitLocked, o.explain("a").Code)
					assert.Contains(t, o.explain("a").Message, advice)
					require.Len(t, o.get().Problems, 1)
					assert.Contains(t, o.get().Problems[0], fmt.Sprintf("%q", removal.Key))
				}

				w.ok(first.skip("a"))
				assert.Equal(t, "succeeded 00:30", first.end())
				assert.Empty(t, first.get().Problems)
				w.ok(w.store.Commit(w.ctx, removal))
				assert.Equal(t, "succeeded 00:35", second.end())
				assert.Empty(t, second.get().Problems)
			})
		})
	}
}

func TestAnOperationEndsAlthoughItsLockWasDamagedMeanwhile(t *testing.T) {
	for name, meanwhile := range map[string]func(submitted, *replica){
		"by itself":       func(submitted, *replica) {},
		"after a restart": func(_ submitted, r *replica) { r.restart() },
		"abandoned":       func(o submitted, _ *replica) { o.w.ok(o.abandon("a")) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				o, r := w.launch(orch.Spec{})
				w.overwrite(w.recordsOf("lock\x1fa")[0], []byte("?"))
				meanwhile(o, r)
				o.end()
				assert.Equal(t, orch.Succeeded, o.op("b").State)
				assert.Equal(t, "?", string(w.recordsOf("lock\x1fa")[0].Value))
			})
		})
	}
}

func TestAnUnreadableLockNeedsAPerson(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.plantLock("a", "?")
		ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
		defer cancel()
		_, err := w.newManager(w.config).RunUnattended(ctx, complete(orch.Spec{}))
		require.ErrorIs(t, err, orch.ErrBlocked)
		assert.Equal(t, "b 00:00", w.ran())
	})
}

func TestDeleteRemovesAFinishedOrchestrationWhicheverRecordIsDamaged(t *testing.T) {
	for name, finish := range map[string]func(submitted, *replica){
		"succeeded": func(o submitted, r *replica) {
			o.end()
			o.w.settle()
			r.stop()
		},
		"canceled with no owner": func(o submitted, r *replica) {
			r.stop()
			o.w.ok(o.cancel())
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.publish(`{"default": "always"}`)
				for i, records := 0, 1; i < records; i++ {
					o, r := w.launch(orch.Spec{ID: fmt.Sprintf("victim%02d", i), Start: w.Now().Add(time.Minute)})
					finish(o, r)
					own := w.ownRecords(o)
					records = len(own)
					w.overwrite(own[i], []byte(`{"format":1,`))
					require.NoError(t, o.delete(), own[i].Key)
					assert.Empty(t, w.ownRecords(o), own[i].Key)
				}
			})
		})
	}
}

func (w *world) ownRecords(o submitted) []storage.Record { return w.recordsOf("\x1f" + o.id) }

func TestDeleteRefusesANewerFormatAndDamageThatIsNotFinished(t *testing.T) {
	for _, table := range []string{"orchestration", "progress", "inbox"} {
		t.Run(table, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				newer, unfinished := w.submit(orch.Spec{ID: "newer"}), w.submit(orch.Spec{ID: "unfinished"})
				w.ok(newer.cancel())
				for o, value := range map[submitted]string{newer: `{"format":999}`, unfinished: "?"} {
					w.overwrite(w.recordsOf(table + "\x1f" + o.id)[0], []byte(value))
					before := w.ownRecords(o)
					require.ErrorIs(t, o.delete(), orch.ErrUnreadable)
					assert.Equal(t, before, w.ownRecords(o))
				}
			})
		})
	}
}

func TestDeleteIsNotKeptByADamagedOrchestrationThatItSuperseded(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		old, _ := w.launch(orch.Spec{ID: "old"})
		old.end()
		successor := w.submit(orch.Spec{ID: "successor", Supersedes: []string{"old"}})
		successor.end()
		w.overwrite(w.recordsOf("progress\x1fold")[0], []byte("?"))
		w.ok(old.delete())
		w.ok(successor.delete())
		assert.Empty(t, append(w.ownRecords(old), w.ownRecords(successor)...))
	})
}

func TestAnInsertThatTheFirstReleaseStoredKeepsItsExcludedRuntimes(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o := w.submit(sparingProd(w))
		header := w.recordsOf("orchestration\x1f" + o.id)[0]
		const inserts = `{"inserts": [{"number": 1, "targets": {"include": [{"all": true}]}}], `
		w.overwrite(header, append([]byte(inserts), header.Value[1:]...))
		w.start()
		o.end()
		assert.Equal(t, "a succeeded, p succeeded, q succeeded", o.states())
	})
}
