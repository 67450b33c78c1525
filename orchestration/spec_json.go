package orchestration

import (
	"encoding/json"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/strategy"
)

// MarshalJSON writes the keys of a rollout file, leaving out what is not set.
// Equal specs give equal bytes, which [Spec.UnmarshalJSON] reads back exactly.
func (s Spec) MarshalJSON() ([]byte, error) {
	if err := distinctLabels("limits", s.Limits); err != nil {
		return nil, err
	}
	for _, key := range sortedKeys(s.Limits) {
		if s.Limits[key].IsZero() {
			return nil, errorf(ErrInvalid, "%s: has no value", document.KeyPlace("limits", key))
		}
	}
	if s.Verify == VerifySoak {
		s.Verify = "" // It is the default, and the first release does not know the key.
	}
	return json.Marshal(struct {
		ID             string                     `json:"id,omitempty"`
		Kind           string                     `json:"kind,omitempty"`
		Parameters     map[string]string          `json:"parameters,omitempty"`
		Targets        Targets                    `json:"targets"`
		Start          time.Time                  `json:"start,omitzero"`
		Deadline       Deadline                   `json:"deadline,omitzero"`
		Standing       bool                       `json:"standing,omitempty"`
		Parallel       strategy.Amount            `json:"parallel,omitzero"`
		Limits         map[string]strategy.Amount `json:"limits,omitempty"`
		Spacing        durationText               `json:"spacing,omitempty"`
		Estimate       durationText               `json:"estimate,omitempty"`
		Timeout        durationText               `json:"timeout,omitempty"`
		Overrun        *durationText              `json:"overrun,omitempty"`
		Retries        *int                       `json:"retries,omitempty"`
		Waves          []Wave                     `json:"waves,omitempty"`
		Order          *strategy.Order            `json:"order,omitempty"`
		MaxFailures    strategy.Amount            `json:"maxFailures,omitzero"`
		Verify         VerifyMode                 `json:"verify,omitempty"`
		Supersedes     []string                   `json:"supersedes,omitempty"`
		Overtakes      bool                       `json:"overtakes,omitempty"`
		Reverts        string                     `json:"reverts,omitempty"`
		Notify         bool                       `json:"notify,omitempty"`
		Notice         durationText               `json:"notice,omitempty"`
		Remind         durationText               `json:"remind,omitempty"`
		NotifyProgress bool                       `json:"notifyProgress,omitempty"`
		IgnoreWindows  bool                       `json:"ignoreWindows,omitempty"`
		IgnoreFreezes  bool                       `json:"ignoreFreezes,omitempty"`
		DryRun         bool                       `json:"dryRun,omitempty"`
	}{
		s.ID, s.Kind, s.Parameters, s.Targets, s.Start.UTC(), s.Deadline, s.Standing,
		s.Parallel, s.Limits, durationText(s.Spacing), durationText(s.Estimate),
		durationText(s.Timeout), (*durationText)(s.Overrun), s.Retries,
		s.Waves, s.Order, s.MaxFailures, s.Verify, s.Supersedes, s.Overtakes, s.Reverts,
		s.Notify, durationText(s.Notice), durationText(s.Remind), s.NotifyProgress,
		s.IgnoreWindows, s.IgnoreFreezes, s.DryRun,
	})
}

// UnmarshalJSON replaces s with the spec in data. Keys ignore letter case. An
// unknown or repeated key is a fault, and so is a null where leaving the key
// out would lift a limit. The error has a line for each fault and matches
// [ErrInvalid]; s then holds only what could be read. It does not call
// [Spec.Validate].
func (s *Spec) UnmarshalJSON(data []byte) error { return decodeInto(s, data, readSpec) }

// MarshalJSON writes the wave as [Spec.MarshalJSON] does.
func (w Wave) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Name        string          `json:"name,omitempty"`
		Select      *Selector       `json:"select,omitempty"`
		Size        strategy.Amount `json:"size,omitzero"`
		PromoteAt   strategy.Amount `json:"promoteAt,omitzero"`
		Parallel    strategy.Amount `json:"parallel,omitzero"`
		MaxFailures strategy.Amount `json:"maxFailures,omitzero"`
		Soak        durationText    `json:"soak,omitempty"`
		Approval    bool            `json:"approval,omitempty"`
		Optional    bool            `json:"optional,omitempty"`
	}{w.Name, w.Select, w.Size, w.PromoteAt, w.Parallel, w.MaxFailures, durationText(w.Soak), w.Approval, w.Optional})
}

// UnmarshalJSON reads a wave as strictly as [Spec.UnmarshalJSON] does.
func (w *Wave) UnmarshalJSON(data []byte) error { return decodeInto(w, data, readWave) }

// MarshalJSON writes the targets as [Spec.MarshalJSON] does.
func (t Targets) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Include []Selector `json:"include,omitempty"`
		Exclude []Selector `json:"exclude,omitempty"`
	}(t))
}

// UnmarshalJSON reads targets as strictly as [Spec.UnmarshalJSON] does.
func (t *Targets) UnmarshalJSON(data []byte) error { return decodeInto(t, data, readTargets) }

// MarshalJSON writes the selector as [Spec.MarshalJSON] does. An empty list of
// IDs is kept, because without it the other parts would select more.
func (s Selector) MarshalJSON() ([]byte, error) {
	if err := distinctLabels("labels", s.Labels); err != nil {
		return nil, err
	}
	if err := distinctLabels("match", s.Match); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		All    bool              `json:"all,omitempty"`
		IDs    []string          `json:"ids,omitzero"`
		Labels map[string]string `json:"labels,omitempty"`
		Match  map[string]string `json:"match,omitempty"`
	}(s))
}

// UnmarshalJSON reads a selector as strictly as [Spec.UnmarshalJSON] does.
func (s *Selector) UnmarshalJSON(data []byte) error { return decodeInto(s, data, readSelector) }

// durationText is a duration that is written like "45m".
type durationText time.Duration

func (d durationText) MarshalText() ([]byte, error) {
	return []byte(document.FormatDuration(time.Duration(d))), nil
}

// distinctLabels keeps a spec from being stored that could not be read again.
func distinctLabels[V any](place string, byLabel map[string]V) error {
	if len(byLabel) < 2 {
		return nil
	}
	seen := make(map[string]string, len(byLabel))
	for _, key := range sortedKeys(byLabel) {
		if other, ok := seen[label.Key(key)]; ok {
			return errorf(ErrInvalid, "%s: %q and %q are the same label, as keys ignore letter case", place, other, key)
		}
		seen[label.Key(key)] = key
	}
	return nil
}

func decodeInto[T any](into *T, data []byte, read func(document.Value) T) error {
	var result T
	err := document.Decode(data, func(v document.Value) { result = read(notNull(v)) })
	if *into = result; err != nil {
		return kindError{ErrInvalid, err}
	}
	return nil
}

// notNull refuses a key with nothing after it. That is what a template leaves
// of an unset variable, and it must not pass for "no limit" or "everything".
func notNull(v document.Value) document.Value {
	if v.Written() && !v.Present() {
		v.Failf("has no value; give it one, or leave it out")
	}
	return v
}

func readSpec(v document.Value) Spec {
	o := v.Object("id", "kind", "parameters", "targets", "start", "deadline", "standing", "parallel", "limits", "spacing",
		"estimate", "timeout", "overrun", "retries", "waves", "order", "maxFailures", "verify", "supersedes", "overtakes", "reverts",
		"notify", "notice", "remind", "notifyProgress", "ignoreWindows", "ignoreFreezes", "dryRun")
	get := func(key string) document.Value { return notNull(o.Get(key)) }
	s := Spec{
		ID:             o.Get("id").Text(),
		Kind:           o.Get("kind").Text(),
		Parameters:     readParameters(o.Get("parameters")),
		Targets:        readTargets(get("targets")),
		Start:          get("start").Time(),
		Deadline:       readDeadline(get("deadline")),
		Standing:       get("standing").Bool(),
		Parallel:       readAmount(get("parallel")),
		Limits:         readByLabel(get("limits"), readAmount),
		Spacing:        get("spacing").Duration(),
		Estimate:       get("estimate").Duration(),
		Timeout:        get("timeout").Duration(),
		Waves:          readList(get("waves"), readWave),
		MaxFailures:    readAmount(get("maxFailures")),
		Verify:         VerifyMode(get("verify").Word(string(VerifySoak), string(VerifyAlways))),
		Supersedes:     readNames(o.Get("supersedes")),
		Overtakes:      get("overtakes").Bool(),
		Reverts:        readReverts(get("reverts")),
		Notify:         get("notify").Bool(),
		Notice:         get("notice").Duration(),
		Remind:         get("remind").Duration(),
		NotifyProgress: get("notifyProgress").Bool(),
		IgnoreWindows:  get("ignoreWindows").Bool(),
		IgnoreFreezes:  get("ignoreFreezes").Bool(),
		DryRun:         get("dryRun").Bool(),
	}
	if order := get("order"); order.Present() {
		s.Order = new(readOrder(order))
	}
	if overrun := get("overrun"); overrun.Present() {
		s.Overrun = new(overrun.Duration())
	}
	if retries := get("retries"); retries.Present() {
		s.Retries = new(retries.Int())
	}
	return s
}

func readWave(v document.Value) Wave {
	o := v.Object("name", "select", "size", "promoteAt", "parallel", "maxFailures", "soak", "approval", "optional")
	get := func(key string) document.Value { return notNull(o.Get(key)) }
	w := Wave{
		Name:        o.Get("name").Text(),
		Size:        readAmount(get("size")),
		PromoteAt:   readAmount(get("promoteAt")),
		Parallel:    readAmount(get("parallel")),
		MaxFailures: readAmount(get("maxFailures")),
		Soak:        get("soak").Duration(),
		Approval:    get("approval").Bool(),
		Optional:    get("optional").Bool(),
	}
	if selector := get("select"); selector.Written() {
		w.Select = new(readSelector(selector))
	}
	return w
}

// readReverts refuses an empty name, with which a rollback would run as an ordinary rollout.
func readReverts(v document.Value) string {
	return document.As(v, func(id string) (string, error) { return id, record.CheckName(id) })
}

func readOrder(v document.Value) strategy.Order {
	o := v.Object("per", "by", "values")
	return strategy.Order{Per: o.Get("per").Text(), By: o.Get("by").Text(), Values: readNames(o.Get("values"))}
}

func readTargets(v document.Value) Targets {
	o := v.Object("include", "exclude")
	t := Targets{
		Include: readList(notNull(o.Get("include")), readSelector),
		Exclude: readList(notNull(o.Get("exclude")), readSelector),
	}
	if t.Include == nil && o.Get("include").Written() {
		t.Include = []Selector{} // An empty list must not pass for a revert that is not narrowed.
	}
	return t
}

func readSelector(v document.Value) Selector {
	o := v.Object("all", "ids", "labels", "match")
	s := Selector{
		All:    notNull(o.Get("all")).Bool(),
		Labels: readByLabel(notNull(o.Get("labels")), document.Value.Text),
		Match:  readByLabel(notNull(o.Get("match")), document.Value.Text),
	}
	if ids := notNull(o.Get("ids")); ids.Written() {
		s.IDs = append([]string{}, readNames(ids)...)
	}
	return s
}

func readAmount(v document.Value) strategy.Amount { return document.As(v, strategy.ParseAmount) }

func readList[T any](v document.Value, read func(document.Value) T) (items []T) {
	for item := range v.List() {
		items = append(items, read(notNull(item)))
	}
	return items
}

func readNames(v document.Value) (names []string) {
	for item := range v.OneOrList() {
		names = append(names, notNull(item).Text())
	}
	return names
}

func readParameters(v document.Value) (parameters map[string]string) {
	for key, entry := range v.Entries() {
		if parameters == nil {
			parameters = map[string]string{}
		}
		parameters[key] = notNull(entry).Text()
	}
	return parameters
}

func readByLabel[T any](v document.Value, read func(document.Value) T) map[string]T {
	if v.Kind() == document.Map && v.Len() == 0 || !v.Present() {
		return nil
	}
	byLabel, seen := map[string]T{}, map[string]bool{}
	for key, entry := range v.Entries() {
		if seen[label.Key(key)] {
			entry.Failf("repeated key %s (keys ignore letter case)", document.Quote(key))
			continue
		}
		seen[label.Key(key)] = true
		byLabel[key] = read(notNull(entry))
	}
	return byLabel
}
