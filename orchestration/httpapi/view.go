package httpapi

import (
	"bytes"
	"net/http"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// withView answers from the whole orchestration, once it is this request's turn.
func (h *handler) withView(r *request, answer func(*orchestration.View) (reply, error)) (reply, error) {
	if err := h.views.Acquire(r.Context(), 1); err != nil {
		return reply{}, err
	}
	defer h.views.Release(1)
	view, err := h.manager.View(r.Context(), r.id)
	if err != nil {
		return reply{}, err
	}
	return answer(view)
}

type waitJSON struct {
	Code        strategy.Code `json:"code"`
	Message     string        `json:"message"`
	Until       *time.Time    `json:"until"`
	NeedsPerson bool          `json:"needsPerson,omitempty"`

	Forced  bool                             `json:"forced,omitempty"`
	Outputs map[string]string                `json:"outputs,omitempty"`
	Reverts *orchestration.RevertedOperation `json:"reverts,omitempty"`
}

func (h *handler) explain(r *request) (reply, error) {
	runtime, err := r.required("runtime")
	if err != nil {
		return reply{}, err
	}
	return h.withView(r, func(view *orchestration.View) (reply, error) {
		wait, err := view.Explain(runtime)
		answer := waitJSON{Code: wait.Code, Message: wait.Message, Until: orNull(wait.Until), NeedsPerson: wait.NeedsPerson}
		for op := range view.Operations() {
			if op.Runtime.ID == runtime {
				answer.Forced = op.Forced
				answer.Outputs = op.Outputs
				answer.Reverts = op.Reverts
				break
			}
		}
		return ok(answer), err
	})
}

type forecastJSON struct {
	At            time.Time            `json:"at"`
	Finish        *time.Time           `json:"finish"`
	Pause         *orchestration.Pause `json:"pause,omitempty"`
	Operations    []turnJSON           `json:"operations"`
	Unschedulable []unschedulableJSON  `json:"unschedulable"`
}

type turnJSON struct {
	Runtime string              `json:"runtime"`
	Wave    string              `json:"wave"`
	Start   time.Time           `json:"start"`
	End     time.Time           `json:"end"`
	Window  window.Span         `json:"window"`
	State   orchestration.State `json:"state"`
	Forced  bool                `json:"forced"`
}

type unschedulableJSON struct {
	Runtime string        `json:"runtime"`
	Code    strategy.Code `json:"code"`
	Reason  string        `json:"reason"`
}

func (r *request) whatIf() (orchestration.WhatIf, error) {
	whatIf := orchestration.WhatIf{Failures: r.query["fail"]}
	delay, err := r.single("approvalDelay")
	if err != nil || delay == "" {
		return whatIf, err
	}
	if whatIf.ApprovalDelay, err = document.ParseDuration(delay); err != nil {
		return whatIf, badRequest("approvalDelay: %s", err)
	}
	return whatIf, nil
}

func (h *handler) forecast(r *request) (reply, error) {
	whatIf, err := r.whatIf()
	if err != nil {
		return reply{}, err
	}
	return h.withView(r, func(view *orchestration.View) (reply, error) {
		f, err := view.Forecast(r.Context(), whatIf)
		return ok(presentForecast(f)), err
	})
}

func (h *handler) timeline(r *request) (reply, error) {
	whatIf, err := r.whatIf()
	if err != nil {
		return reply{}, err
	}
	return h.withView(r, func(view *orchestration.View) (reply, error) {
		var page bytes.Buffer
		err := timeline.Write(r.Context(), &page, view, timeline.Options{WhatIf: whatIf})
		return reply{status: http.StatusOK, mediaType: "text/html; charset=utf-8", body: page.Bytes()}, err
	})
}

func presentForecast(f orchestration.Forecast) forecastJSON {
	out := forecastJSON{f.At, orNull(f.Finish), f.Pause, make([]turnJSON, len(f.Operations)), make([]unschedulableJSON, len(f.Unschedulable))}
	for i, op := range f.Operations {
		out.Operations[i] = turnJSON{op.Runtime.ID, op.Wave, op.Start, op.End, op.Window, op.State, op.Forced}
	}
	for i, u := range f.Unschedulable {
		out.Unschedulable[i] = unschedulableJSON{u.Runtime.ID, u.Wait.Code, u.Wait.Message}
	}
	return out
}

func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}
