package httpapi

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// The kinds that Kyma's two upgrade routes submit.
const (
	kindKyma    = "upgradeKyma"
	kindCluster = "upgradeCluster"
)

// The labels that Kyma's targets and operations stand for.
const (
	labelGlobalAccount = "globalAccountID"
	labelSubAccount    = "subAccountID"
	labelRegion        = "region"
	labelPlan          = "plan"
	labelPlanID        = "planID"
	labelShoot         = "shootName"
	labelInstance      = "instanceID"
)

// The fields of a target that look at a label, by their names in Kyma's JSON.
var (
	patternFields = map[string]string{"globalAccount": labelGlobalAccount, "subAccount": labelSubAccount, "region": labelRegion}
	exactFields   = map[string]string{"planName": labelPlan, "shoot": labelShoot, "instanceID": labelInstance}
)

// The parameters that Kyma's clients know, by the object that they stand in.
var (
	kymaFields       = []string{"version"}
	kubernetesFields = []string{"kubernetesVersion", "machineImage", "machineImageVersion"}
)

// upgrade takes a body of any Content-Type, as scripts often leave it to curl.
func upgrade(kind string) func(*handler, *request) (reply, error) {
	return func(h *handler, r *request) (reply, error) {
		data, err := r.body()
		if err != nil {
			return reply{}, err
		}
		spec := orchestration.Spec{Kind: kind}
		if err := decode(data, func(v document.Value) { readUpgrade(v, &spec) }); err != nil {
			return reply{}, err
		}
		return h.submitSpec(r, spec)
	}
}

// readUpgrade refuses unknown keys: passing over "exlude" or "dry_run" would
// upgrade what its sender meant to spare. A null or an empty string is the same
// as no key, because that is how Go clients write what is not set.
func readUpgrade(v document.Value, spec *orchestration.Spec) {
	o := v.Object("targets", "strategy", "dryRun", "notification", "kyma", "kubernetes", "retryoperation")
	spec.DryRun, spec.Notify = o.Get("dryRun").Bool(), o.Get("notification").Bool()
	readStrategy(o.Get("strategy"), spec)

	faults := v.Faults()
	targets := o.Get("targets").Object("include", "exclude")
	for target := range targets.Get("include").List() {
		spec.Targets.Include = append(spec.Targets.Include, readTarget(target))
	}
	for target := range targets.Get("exclude").List() {
		spec.Targets.Exclude = append(spec.Targets.Exclude, readExclusion(target))
	}
	if len(spec.Targets.Include) == 0 && v.Faults() == faults {
		targets.Get("include").Failf(`is empty; to select every runtime, write [{"target": "all"}]`)
	}

	spec.Parameters = map[string]string{}
	readParameters(o.Get("kyma"), kymaFields, spec.Parameters)
	readParameters(o.Get("kubernetes"), kubernetesFields, spec.Parameters)

	retry := o.Get("retryoperation").Object("retryoperations", "immediate")
	if named := retry.Get("retryoperations"); named.Len() > 0 || named.Kind() == document.Scalar || retry.Get("immediate").Bool() {
		o.Get("retryoperation").Failf("must be empty; to retry, use POST /orchestrations/{id}/retry")
	}
}

func readStrategy(v document.Value, spec *orchestration.Spec) {
	o := v.Object("type", "schedule", "ScheduleTime", "maintenanceWindow", "parallel")
	if kind := o.Get("type").Text(); kind != "" && kind != "parallel" {
		o.Get("type").Failf(`must be "parallel", not %s`, document.Quote(kind))
	}

	windows := o.Get("maintenanceWindow").Bool()
	schedule := o.Get("schedule").Text()
	switch schedule {
	case "", "immediate", "now":
	case "maintenanceWindow":
		windows = true
	default:
		start, err := time.Parse(time.RFC3339, schedule)
		if spec.Start = start.UTC(); err != nil {
			o.Get("schedule").Failf("%s is not immediate, now, maintenanceWindow or a time like 2027-01-09T22:00:00Z", document.Quote(schedule))
		}
	}
	spec.IgnoreWindows = !windows
	// Beside "now", Kyma's statuses have the time of submission, which it ignores when sent back.
	if at := o.Get("ScheduleTime").Time(); !at.IsZero() && !at.Equal(spec.Start) && schedule != "now" {
		o.Get("ScheduleTime").Failf(`differs from the schedule; give the start as "schedule"`)
	}

	workers := o.Get("parallel").Object("workers").Get("workers")
	n := workers.Int()
	if n < 0 {
		workers.Failf("%d is negative", n)
	}
	spec.Parallel = strategy.Count(max(n, 1))
}

func readTarget(v document.Value) (s orchestration.Selector) {
	faults := v.Faults()
	o := v.Object("target", "globalAccount", "subAccount", "region", "runtimeID", "planName", "shoot", "instanceID")
	target := o.Get("target").Text()
	if s.All = target == "all"; !s.All && target != "" {
		o.Get("target").Failf(`must be "all", not %s`, document.Quote(target))
	}
	if id := o.Get("runtimeID").Text(); id != "" {
		s.IDs = []string{id}
	}
	s.Labels, s.Match = readLabels(o, exactFields), readLabels(o, patternFields)
	for field, label := range patternFields {
		if pattern, ok := s.Match[label]; ok {
			if _, err := regexp.Compile(pattern); err != nil {
				o.Get(field).Failf("%s", err)
			}
		}
	}
	if !s.All && len(s.IDs)+len(s.Labels)+len(s.Match) == 0 && v.Faults() == faults {
		v.Failf(`is empty; to select every runtime, write {"target": "all"}`)
	}
	return s
}

// readExclusion spares a runtime that is named by its ID whatever the target's
// other fields say, as Kyma does.
func readExclusion(v document.Value) orchestration.Selector {
	s := readTarget(v)
	if len(s.IDs) > 0 {
		return orchestration.Selector{IDs: s.IDs}
	}
	return s
}

// readLabels returns nil for none, as a body may have a target for each of a million runtimes.
func readLabels(o document.Object, fields map[string]string) map[string]string {
	var labels map[string]string
	for field, label := range fields {
		if text := o.Get(field).Text(); text != "" {
			if labels == nil {
				labels = map[string]string{}
			}
			labels[label] = text
		}
	}
	return labels
}

// readParameters leaves empty fields out, so that the kind's defaults fill them.
func readParameters(v document.Value, known []string, into map[string]string) {
	for name, entry := range v.Entries() {
		for _, spelling := range known {
			if strings.EqualFold(name, spelling) {
				name = spelling
			}
		}
		text := entry.Text()
		if earlier := cmp.Or(into[name], text); text != "" && earlier != text {
			entry.Failf("the parameter %s is already %s", document.Quote(name), document.Quote(earlier))
		} else if text != "" {
			into[name] = text
		}
	}
}
