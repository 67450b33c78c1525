package httpapi

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
)

// fleetWrite serves a write that names no orchestration, if the config allows those.
func fleetWrite(serve func(*handler, *request) (reply, error)) func(*handler, *request) (reply, error) {
	return func(h *handler, r *request) (reply, error) {
		if !h.fleetWrites {
			return reply{}, refuse(http.StatusForbidden, "this server takes no writes that reach across orchestrations: its httpapi.Config must set FleetWrites")
		}
		return serve(h, r)
	}
}

type storePauseJSON struct {
	Paused  bool       `json:"paused"`
	By      string     `json:"by"`
	Reason  string     `json:"reason"`
	Since   *time.Time `json:"since"`
	Except  []string   `json:"except"`
	Unbound []string   `json:"unbound"`
}

func (h *handler) storePause(r *request) (reply, error) {
	store, err := h.manager.StoreStatus(r.Context())
	var pause orchestration.StorePause
	if store.Pause != nil {
		pause = *store.Pause
	}
	return ok(storePauseJSON{
		Paused: store.Pause != nil, By: pause.By, Reason: pause.Reason, Since: orNull(pause.Since),
		Except: neverNull(pause.Except), Unbound: neverNull(store.Unbound),
	}), err
}

func (h *handler) pauseAll(r *request) (reply, error) {
	var except []string
	err := r.arguments(func(o document.Object) {
		for item := range o.Get("except").OneOrList() {
			except = append(except, item.Text())
		}
	}, "except")
	if err != nil {
		return reply{}, err
	}
	if err := h.manager.PauseAll(r.Context(), except, r.asked()...); err != nil {
		return reply{}, err
	}
	return h.storePause(r)
}

func (h *handler) resumeAll(r *request) (reply, error) {
	if err := r.arguments(func(document.Object) {}); err != nil {
		return reply{}, err
	}
	if err := h.manager.ResumeAll(r.Context(), r.asked()...); err != nil {
		return reply{}, err
	}
	return h.storePause(r)
}

func (h *handler) down(r *request) (reply, error) {
	down, err := h.manager.Down(r.Context())
	return ok(neverNull(down)), err
}

func (h *handler) repaired(r *request) (reply, error) {
	return onRuntimes(r, h.manager.MarkRepaired)
}

func (h *handler) refresh(r *request) (reply, error) {
	return onRuntimes(r, h.manager.Refresh)
}

type runtimesJSON struct {
	Runtimes []string `json:"runtimes"`
}

// onRuntimes does something to the runtimes that the body names, and answers with their names.
func onRuntimes(r *request, do func(context.Context, []string, ...orchestration.Option) error) (reply, error) {
	var runtimes []string
	if err := r.arguments(func(o document.Object) { runtimes = readRuntimes(o) }, "runtimes"); err != nil {
		return reply{}, err
	}
	return ok(runtimesJSON{runtimes}), do(r.Context(), runtimes, r.asked()...)
}

// acrossOrchestrations finds one runtime's operations, or all that are in progress.
func (h *handler) acrossOrchestrations(ctx context.Context, runtime string, states []orchestration.State) ([]orchestration.Operation, error) {
	switch {
	case runtime != "":
		return h.manager.History(ctx, runtime)
	case slices.Equal(states, []orchestration.State{orchestration.InProgress}):
		return h.manager.Running(ctx)
	}
	return nil, badRequest(`the query parameter "runtime" is required, unless the only state is "in progress"`)
}

// neverNull makes an empty list encode as [].
func neverNull[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
