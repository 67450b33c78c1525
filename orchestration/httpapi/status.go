package httpapi

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// statusJSON has Kyma's fields, and then ours, which its clients pass over.
type statusJSON struct {
	ID          string                      `json:"orchestrationID"`
	Type        string                      `json:"type"`
	State       orchestration.State         `json:"state"`
	Description string                      `json:"description"`
	CreatedAt   time.Time                   `json:"createdAt"`
	UpdatedAt   time.Time                   `json:"updatedAt"`
	Parameters  parametersJSON              `json:"parameters"`
	Stats       map[orchestration.State]int `json:"operationStats"`

	Spec               orchestration.Spec    `json:"spec,omitzero"`
	Pause              *orchestration.Pause  `json:"pause,omitempty"`
	Driver             *orchestration.Driver `json:"driver"`
	Wave               string                `json:"wave,omitempty"`
	SoakUntil          time.Time             `json:"soakUntil,omitzero"`
	Approval           string                `json:"approval,omitempty"`
	Waiting            *strategy.Wait        `json:"waiting,omitempty"`
	Problems           []string              `json:"problems,omitempty"`
	UndeliveredNotices int                   `json:"undeliveredNotices,omitempty"`
	EndedAt            time.Time             `json:"endedAt,omitzero"`
}

func presentStatus(o orchestration.Orchestration) statusJSON {
	// A script that compares a count with 0 must find one.
	stats := map[orchestration.State]int{}
	for _, state := range []orchestration.State{
		orchestration.Pending, orchestration.InProgress, orchestration.Succeeded,
		orchestration.Failed, orchestration.Skipped, orchestration.Canceled,
	} {
		stats[state] = o.Counts[state]
	}
	return statusJSON{
		ID: o.ID, Type: o.Spec.Kind, State: o.State, Description: o.Description,
		CreatedAt: o.CreatedAt, UpdatedAt: o.UpdatedAt, Parameters: presentParameters(o), Stats: stats,
		Spec: o.Spec, Pause: o.Pause, Driver: o.Driver, Wave: o.Wave, SoakUntil: o.SoakUntil, Approval: o.Approval,
		Waiting: o.Waiting, Problems: o.Problems, UndeliveredNotices: o.UndeliveredNotices, EndedAt: o.EndedAt,
	}
}

// operationJSON has Kyma's fields, and then ours.
type operationJSON struct {
	ID            string              `json:"operationID"`
	Orchestration string              `json:"orchestrationID"`
	Runtime       string              `json:"runtimeID"`
	GlobalAccount string              `json:"globalAccountID"`
	SubAccount    string              `json:"subAccountID"`
	PlanID        string              `json:"servicePlanID"`
	Plan          string              `json:"servicePlanName"`
	Shoot         string              `json:"shootName"`
	DryRun        bool                `json:"dryRun"`
	WindowBegin   *time.Time          `json:"maintenanceWindowBegin"`
	WindowEnd     *time.Time          `json:"maintenanceWindowEnd"`
	State         orchestration.State `json:"state"`
	Description   string              `json:"description"`
	// Kyma's command reads fields of both, so they are there even when empty.
	KymaConfig    map[string]string `json:"kymaConfig"`
	ClusterConfig map[string]string `json:"clusterConfig"`

	Type       string            `json:"type"`
	Attempt    int               `json:"attempt"`
	Wave       string            `json:"wave,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	NotBefore  time.Time         `json:"notBefore,omitzero"`
	Immediate  bool              `json:"immediate,omitempty"`
	Until      time.Time         `json:"until,omitzero"`
	Forced     bool              `json:"forced"`
	CreatedAt  time.Time         `json:"createdAt"`
	StartedAt  time.Time         `json:"startedAt,omitzero"`
	EndedAt    time.Time         `json:"endedAt,omitzero"`

	Outputs map[string]string                `json:"outputs,omitempty"`
	Reverts *orchestration.RevertedOperation `json:"reverts,omitempty"`
}

func presentOperation(op orchestration.Operation) operationJSON {
	labels := op.Runtime.Labels
	return operationJSON{
		ID: op.ID, Orchestration: op.Orchestration, Runtime: op.Runtime.ID,
		GlobalAccount: label.Value(labels, labelGlobalAccount), SubAccount: label.Value(labels, labelSubAccount),
		PlanID: label.Value(labels, labelPlanID), Plan: label.Value(labels, labelPlan), Shoot: label.Value(labels, labelShoot),
		DryRun: op.DryRun, WindowBegin: orNull(op.Window.Begin), WindowEnd: orNull(op.Window.End), State: op.State, Description: op.Message,
		KymaConfig: pick(op.Parameters, kymaFields), ClusterConfig: pick(op.Parameters, kubernetesFields),
		Type: op.Kind, Attempt: op.Attempt, Wave: op.Wave, Labels: labels, Parameters: op.Parameters,
		NotBefore: op.NotBefore, Immediate: op.Immediate, Until: op.Until, Forced: op.Forced, Outputs: op.Outputs, Reverts: op.Reverts,
		CreatedAt: op.CreatedAt, StartedAt: op.StartedAt, EndedAt: op.EndedAt,
	}
}

// pick returns those of the named parameters that are set.
func pick(parameters map[string]string, names []string) map[string]string {
	picked := map[string]string{}
	for _, name := range names {
		if value, ok := parameters[name]; ok {
			picked[name] = value
		}
	}
	return picked
}

type pageJSON[T any] struct {
	Data  []T `json:"data"`
	Count int `json:"count"`
	Total int `json:"totalCount"`
}

func presentPage[From, To any](page orchestration.Page[From], present func(From) To) reply {
	data := make([]To, len(page.Items))
	for i, item := range page.Items {
		data[i] = present(item)
	}
	return ok(pageJSON[To]{data, len(data), page.Total})
}

func (h *handler) status(r *request) (reply, error) {
	o, err := h.manager.Get(r.Context(), r.id)
	return ok(presentStatus(o)), err
}

func (h *handler) list(r *request) (reply, error) {
	q, err := r.page()
	if err != nil {
		return reply{}, err
	}
	page, err := h.manager.List(r.Context(), q)
	return presentPage(page, presentStatus), err
}

func (h *handler) operations(r *request) (reply, error) {
	q, err := r.page()
	if err != nil {
		return reply{}, err
	}
	if h.kyma && slices.Contains(q.States, orchestration.Failed) {
		return h.operationsOnOnePage(r, q)
	}
	page, err := h.manager.Operations(r.Context(), r.id, q)
	return presentPage(page, presentOperation), err
}

// operationsOnOnePage answers page 1 with all that the filter matches, and later
// pages with nothing. Kyma's client asks until it has the total, but after page 1
// it leaves "failed" out of its filter, so it must have no reason to ask again.
func (h *handler) operationsOnOnePage(r *request, q orchestration.Query) (reply, error) {
	if q.Offset > 0 {
		page, err := h.manager.Operations(r.Context(), r.id, q)
		page.Items = nil
		return presentPage(page, presentOperation), err
	}
	if err := h.views.Acquire(r.Context(), 1); err != nil {
		return reply{}, err
	}
	defer h.views.Release(1)
	page, err := h.manager.Operations(r.Context(), r.id, orchestration.Query{States: q.States})
	page.Total = len(page.Items) // Operations may have moved on since they were counted.
	return presentPage(page, presentOperation), err
}

func (h *handler) operation(r *request) (reply, error) {
	op, err := h.manager.Operation(r.Context(), r.id, r.PathValue("operationID"))
	return ok(presentOperation(op)), err
}

func (h *handler) history(r *request) (reply, error) {
	runtime, runtimeErr := r.single("runtime")
	q, pageErr := r.page()
	if err := errors.Join(runtimeErr, pageErr); err != nil {
		return reply{}, err
	}
	ops, err := h.acrossOrchestrations(r.Context(), runtime, q.States)
	ops = slices.DeleteFunc(ops, func(op orchestration.Operation) bool {
		return len(q.States) > 0 && !slices.Contains(q.States, op.State)
	})
	items := ops[min(q.Offset, len(ops)):min(q.Offset+q.Limit, len(ops))]
	return presentPage(orchestration.Page[orchestration.Operation]{Items: items, Total: len(ops)}, presentOperation), err
}

const maxEvents = 1000

type eventsJSON struct {
	Data  []orchestration.Event `json:"data"`
	Count int                   `json:"count"`
	Next  int64                 `json:"next"`
}

func (h *handler) events(r *request) (reply, error) {
	after, afterErr := r.number("after", 0, 0, math.MaxInt)
	limit, limitErr := r.number("limit", maxEvents, 1, maxEvents)
	if err := errors.Join(afterErr, limitErr); err != nil {
		return reply{}, err
	}
	events, err := h.manager.Events(r.Context(), r.id, int64(after), limit)
	if len(events) == 0 {
		return ok(eventsJSON{Data: []orchestration.Event{}, Next: int64(after)}), err
	}
	return ok(eventsJSON{events, len(events), events[len(events)-1].Number}), err
}
