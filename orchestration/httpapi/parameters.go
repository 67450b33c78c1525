package httpapi

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
)

// parametersJSON is a spec in the shape of an upgrade's body.
type parametersJSON struct {
	Targets struct {
		Include []targetJSON `json:"include"`
		Exclude []targetJSON `json:"exclude,omitempty"`
	} `json:"targets"`
	Strategy struct {
		Type              string    `json:"type"`
		Schedule          string    `json:"schedule"`
		ScheduleTime      time.Time `json:"ScheduleTime"`
		MaintenanceWindow bool      `json:"maintenanceWindow"`
		Parallel          struct {
			Workers int `json:"workers"`
		} `json:"parallel"`
	} `json:"strategy"`
	DryRun         bool              `json:"dryRun"`
	Notification   bool              `json:"notification"`
	Kyma           map[string]string `json:"kyma,omitempty"`
	Kubernetes     map[string]string `json:"kubernetes,omitempty"`
	RetryOperation struct{}          `json:"retryoperation"`
}

type targetJSON map[string]string

func presentParameters(o orchestration.Orchestration) (p parametersJSON) {
	spec := o.Spec
	p.Targets.Include, p.Targets.Exclude = presentTargets(spec.Targets.Include), presentTargets(spec.Targets.Exclude)
	p.DryRun = spec.DryRun
	p.Notification = spec.Notify || spec.Notice > 0 || spec.Remind > 0 || spec.NotifyProgress

	s := &p.Strategy
	s.Type, s.Schedule, s.ScheduleTime, s.MaintenanceWindow = "parallel", "immediate", spec.Start, !spec.IgnoreWindows
	if !spec.Start.IsZero() {
		s.Schedule = spec.Start.Format(time.RFC3339Nano)
	}
	s.Parallel.Workers = 1
	if !spec.Parallel.IsZero() {
		s.Parallel.Workers, _ = strconv.Atoi(spec.Parallel.String()) // A percentage has no place here, and is 0.
	}

	p.Kyma, p.Kubernetes = map[string]string{}, map[string]string{}
	parameters := o.Parameters
	if parameters == nil {
		parameters = spec.Parameters
	}
	for name, value := range parameters {
		_, given := spec.Parameters[name]
		switch {
		case slices.Contains(kymaFields, name), given && spec.Kind == kindKyma && !slices.Contains(kubernetesFields, name):
			p.Kyma[name] = value
		case slices.Contains(kubernetesFields, name), given && spec.Kind == kindCluster:
			p.Kubernetes[name] = value
		}
	}
	return p
}

// presentTargets gives one target for each ID of a selector, as Kyma's have only one.
func presentTargets(selectors []orchestration.Selector) []targetJSON {
	targets := make([]targetJSON, 0, len(selectors))
	for _, s := range selectors {
		target := targetJSON{}
		if s.All {
			target["target"] = "all"
		}
		target.add(s.Labels, exactFields, "labels.")
		target.add(s.Match, patternFields, "match.")
		if len(s.IDs) == 0 {
			targets = append(targets, target)
		}
		for _, id := range s.IDs {
			one := maps.Clone(target)
			one["runtimeID"] = id
			targets = append(targets, one)
		}
	}
	return targets
}

// add writes a condition that Kyma has no field for under a key that an upgrade
// refuses. Left out, it would make the target look wider than it is.
func (t targetJSON) add(conditions, fields map[string]string, otherPrefix string) {
	for key, value := range conditions {
		name := otherPrefix + key
		for field, known := range fields {
			if value != "" && label.Key(key) == label.Key(known) {
				name = field
			}
		}
		t[name] = value
	}
}
