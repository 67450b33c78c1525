package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

type idJSON struct {
	ID string `json:"orchestrationID"`
}

func (r *request) spec() (spec orchestration.Spec, err error) {
	data, err := r.jsonBody()
	if err != nil {
		return spec, err
	}
	err = spec.UnmarshalJSON(data)
	return spec, err
}

func (h *handler) submit(r *request) (reply, error) {
	spec, err := r.spec()
	if err != nil {
		return reply{}, err
	}
	if err := h.authorizeRevert(r, spec); err != nil {
		return reply{}, err
	}
	return h.submitSpec(r, spec)
}

// authorizeRevert asks the authorizer about what a revert does to the other
// orchestration, as if the caller had sent that request: it cancels it, and a dry
// run reads its operations. The request to submit shows only a route with no ID.
func (h *handler) authorizeRevert(r *request, spec orchestration.Spec) error {
	if spec.Reverts == "" {
		return nil
	}
	method, last := http.MethodPut, "/cancel"
	if spec.DryRun {
		method, last = http.MethodGet, "/operations"
	}
	implied := r.Clone(r.Context())
	implied.Method = method
	implied.URL.Path = "/orchestrations/" + spec.Reverts + last
	implied.URL.RawPath = "/orchestrations/" + url.PathEscape(spec.Reverts) + last
	implied.RequestURI = implied.URL.RequestURI()
	implied.Body = http.NoBody
	implied.ContentLength = 0
	implied.Pattern = method + " /orchestrations/{id}" + last
	implied.SetPathValue("id", spec.Reverts)
	if _, err := h.authorize(implied); err != nil {
		return fmt.Errorf("reverts: it takes the right to %s %s: %w", method, implied.URL.RawPath, err)
	}
	return nil
}

func (h *handler) submitSpec(r *request, spec orchestration.Spec) (reply, error) {
	o, err := h.manager.Submit(r.Context(), spec, r.asked()...)
	return accepted(idJSON{o.ID}), err
}

func (h *handler) update(r *request) (reply, error) {
	spec, err := r.spec()
	if err != nil {
		return reply{}, err
	}
	if spec.ID = cmp.Or(spec.ID, r.id); spec.ID != r.id {
		return reply{}, badRequest("id: is %s, but the path names %s", document.Quote(spec.ID), document.Quote(r.id))
	}
	return h.statusAfter(r, h.manager.Update(r.Context(), spec, r.asked()...))
}

func (h *handler) delete(r *request) (reply, error) {
	return reply{status: http.StatusNoContent}, h.manager.Delete(r.Context(), r.id)
}

func (h *handler) cancel(r *request) (reply, error) {
	return ok(idJSON{r.id}), h.manager.Cancel(r.Context(), r.id, r.asked()...)
}

// statusAfter answers a control with the state that it led to.
func (h *handler) statusAfter(r *request, err error) (reply, error) {
	if partial, ok := errors.AsType[*orchestration.PartialError](err); ok {
		return partlyDone(h.presentPartial(r, partial)), nil
	}
	if err != nil {
		return reply{}, err
	}
	return h.status(r)
}

// arguments reads a control's body: an object with these keys and "reason", or nothing.
func (r *request) arguments(read func(document.Object), keys ...string) error {
	data, err := r.jsonBody()
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}")
	}
	return decode(data, func(v document.Value) {
		o := v.Object(append(keys, "reason")...)
		r.reason = cmp.Or(o.Get("reason").Text(), r.reason)
		read(o)
	})
}

func readRuntimes(o document.Object) (runtimes []string) {
	for item := range o.Get("runtimes").OneOrList() {
		runtimes = append(runtimes, item.Text())
	}
	if len(runtimes) == 0 {
		o.Get("runtimes").Failf("name at least one runtime")
	}
	return runtimes
}

func (h *handler) pause(r *request) (reply, error) {
	if err := r.arguments(func(document.Object) {}); err != nil {
		return reply{}, err
	}
	return h.statusAfter(r, h.manager.Pause(r.Context(), r.id, r.asked()...))
}

func (h *handler) resume(r *request) (reply, error) {
	var cause strategy.Cause
	if err := r.arguments(func(o document.Object) { cause = strategy.Cause(o.Get("accept").Text()) }, "accept"); err != nil {
		return reply{}, err
	}
	return h.statusAfter(r, h.manager.Accept(r.Context(), r.id, cmp.Or(cause, strategy.CauseUser), r.asked()...))
}

func (h *handler) approve(r *request) (reply, error) {
	var wave string
	err := r.arguments(func(o document.Object) {
		if wave = o.Get("wave").Text(); wave == "" {
			o.Get("wave").Failf("name the wave to approve")
		}
	}, "wave")
	if err != nil {
		return reply{}, err
	}
	return h.statusAfter(r, h.manager.Approve(r.Context(), r.id, wave, r.asked()...))
}

func (h *handler) insert(r *request) (reply, error) {
	data, err := r.jsonBody()
	if err != nil {
		return reply{}, err
	}
	var targets orchestration.Targets
	if err := targets.UnmarshalJSON(data); err != nil {
		return reply{}, err
	}
	return h.statusAfter(r, h.manager.Insert(r.Context(), r.id, targets, r.asked()...))
}

func (h *handler) reschedule(r *request) (reply, error) {
	var runtimes []string
	var when orchestration.When
	err := r.arguments(func(o document.Object) {
		runtimes = readRuntimes(o)
		when = orchestration.When{NotBefore: o.Get("notBefore").Time(), Immediate: o.Get("immediate").Bool(), Until: o.Get("until").Time()}
	}, "runtimes", "notBefore", "immediate", "until")
	if err != nil {
		return reply{}, err
	}
	return h.statusAfter(r, h.manager.Reschedule(r.Context(), r.id, runtimes, when, r.asked()...))
}

func (h *handler) skip(r *request) (reply, error)    { return h.onRuntimes(r, h.manager.Skip) }
func (h *handler) abandon(r *request) (reply, error) { return h.onRuntimes(r, h.manager.Abandon) }

func (h *handler) dropNotices(r *request) (reply, error) {
	return h.onRuntimes(r, h.manager.DropNotices)
}

// onRuntimes serves a control whose only argument is a list of runtimes.
func (h *handler) onRuntimes(r *request, control func(context.Context, string, []string, ...orchestration.Option) error) (reply, error) {
	var runtimes []string
	if err := r.arguments(func(o document.Object) { runtimes = readRuntimes(o) }, "runtimes"); err != nil {
		return reply{}, err
	}
	return h.statusAfter(r, control(r.Context(), r.id, runtimes, r.asked()...))
}
