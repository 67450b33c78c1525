package promises

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// This file has what else holds across orchestrations: the pause of everything, Refresh and overtakes.

// A storePause is the test's account of PauseAll.
type storePause struct {
	except []string
	commit int
}

func (w *world) pausedWithAll(r *rollout) bool {
	return w.pauseOfAll != nil && !slices.Contains(w.pauseOfAll.except, r.id)
}

// pauseAll pauses everything, and may resume it after a while.
func (w *world) pauseAll() {
	var except []string
	if w.dice.chance(40) {
		except = []string{fmt.Sprint("rollout-", w.dice.IntN(3))} // It may not exist yet.
	}
	w.askOfStore(&control{
		verb: "pause all", detail: fmt.Sprint("except ", except),
		send:   func(ctx context.Context, m *orchestration.Manager) error { return m.PauseAll(ctx, except) },
		landed: func() { w.pauseOfAll = &storePause{except: except, commit: w.commits} },
		shows:  func() bool { return w.pauseOfAll != nil && slices.Equal(w.pauseOfAll.except, except) },
	})
	if w.dice.chance(80) {
		w.after(w.dice.upTo(time.Minute), w.resumeAll)
	}
}

func (w *world) resumeAll() {
	w.askOfStore(&control{
		verb:   "resume all",
		send:   func(ctx context.Context, m *orchestration.Manager) error { return m.ResumeAll(ctx) },
		landed: func() { w.pauseOfAll = nil },
		shows:  func() bool { return w.pauseOfAll == nil },
	})
}

// allStopMeansStop is promise 6 for PauseAll.
func (w *world) allStopMeansStop(r *rollout, before orchestration.Orchestration, started []*operation) {
	if w.pausedWithAll(r) {
		w.require(len(started) == 0, "stop means stop", "an operation of %s started while everything was paused", r.id)
		w.require(before.Wave == "" || before.Wave == r.Wave, "stop means stop", "%s opened %s while everything was paused", r.id, r.Wave)
	}
}

// nothingNewIsAnnounced lets through a notice that may have been committed before the pause of everything.
func (w *world) nothingNewIsAnnounced(r *rollout, op *operation, n orchestration.Notice) {
	if w.pausedWithAll(r) && n.Type == orchestration.NoticeScheduled {
		w.require(op.createdBy < w.pauseOfAll.commit, "stop means stop", "%s was announced while everything was paused", op.name)
	}
}

// refresh gives a runtime a new revision, as a label, and tells the managers so.
func (w *world) refresh() {
	id := w.aim(pick(w.dice, w.current()...), pick(w.dice, orchestration.Pending, orchestration.Pending, orchestration.InProgress))
	runtime := &w.fleet[slices.IndexFunc(w.fleet, func(r orchestration.Runtime) bool { return r.ID == id })]
	next := revision(*runtime) + 1
	w.relabel(runtime, "revision", strconv.Itoa(next))
	w.disturb(resolveInterval)
	w.askOfStore(&control{verb: "refresh", detail: id, send: func(ctx context.Context, m *orchestration.Manager) error {
		err := m.Refresh(ctx, []string{id})
		w.locked(func() {
			if err == nil {
				w.tell("the refresh of %s to revision %d has returned", id, next)
				w.refreshed[id] = max(w.refreshed[id], next)
			}
		})
		return err
	}})
}

func revision(r orchestration.Runtime) int {
	n, _ := strconv.Atoi(r.Labels["revision"]) // It is 0 until the first refresh.
	return n
}

func (w *world) factsAreFresh(op *operation) {
	w.require(revision(op.Runtime) >= w.refreshed[op.Runtime.ID], "facts are fresh",
		"%s started with revision %d, after the refresh to %d", op.name, revision(op.Runtime), w.refreshed[op.Runtime.ID])
}

// outrun reports whether a later orchestration that overtakes has worked on op's runtime.
func (w *world) outrun(r *rollout, op *operation) bool {
	return slices.ContainsFunc(w.laterWorkers(r, op), func(other *rollout) bool { return other.Spec.Overtakes })
}
