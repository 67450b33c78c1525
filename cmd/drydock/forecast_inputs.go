package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// forecastInputs are a forecast's flags and files, read and reviewed.
type forecastInputs struct {
	specs []orchestration.Spec
	// inventory is nil if only a store is forecast.
	inventory *config.Inventory
	policy    *window.Policy
	at        time.Time
	whatIf    orchestration.WhatIf
	// isList says that there are several files, or a store.
	isList bool
	// warnings are by the ID of the spec.
	warnings map[string]window.Problems
}

func (o *forecastOptions) readInputs(cmd *cobra.Command, paths []string) (*forecastInputs, error) {
	hasStore := givenStore(cmd) != ""
	in := &forecastInputs{at: o.at.Time, isList: hasStore || len(paths) > 1}
	if in.at.IsZero() {
		in.at = time.Now().Truncate(time.Second)
	}
	var err error
	in.whatIf, err = o.whatIf()
	errs := []error{err}
	for i, path := range paths {
		spec, err := config.LoadRollout(path)
		if err == nil && spec.Reverts != "" && !hasStore {
			err = fmt.Errorf("%s reverts %q, and only the store knows which runtimes that has changed: name it with --store", path, spec.Reverts)
		}
		if in.isList || !o.by.IsZero() {
			spec.ID = cmp.Or(spec.ID, fmt.Sprint("rollout-", i+1)) // One from a pipe may have none.
			spec.Kind = cmp.Or(spec.Kind, spec.ID)
		}
		in.specs = append(in.specs, spec)
		errs = append(errs, err)
	}
	in.policy, err = loadPolicy(o.policy)
	errs = append(errs, err)
	if o.fleet.path != "" {
		in.inventory, err = o.fleet.load()
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, badInput(err)
	}
	return in, heed(in.review(hasStore), o.strict, func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), safe(line)) })
}

// review notes each spec's warnings, and returns those to show. A problem that
// every spec has is shown once, and any other after the ID of its rollout.
func (in *forecastInputs) review(hasStore bool) (shown window.Problems) {
	inputs := config.Inputs{Inventory: in.inventory, Policy: in.policy}
	if len(in.specs) == 0 {
		return config.Review(inputs)
	}
	if !hasStore { // The deadline of a rollout that is under way may well have passed.
		inputs.At = in.at
	}
	in.warnings = map[string]window.Problems{}
	for i, spec := range in.specs {
		inputs.Spec = &in.specs[i]
		in.warnings[spec.ID] = config.Review(inputs)
	}
	for i, spec := range in.specs {
		for _, p := range in.warnings[spec.ID] {
			lacksIt := func(other orchestration.Spec) bool { return !slices.Contains(in.warnings[other.ID], p) }
			if slices.ContainsFunc(in.specs, lacksIt) {
				p.Place = spec.ID + ": " + p.Place
			} else if i > 0 {
				continue
			}
			shown = append(shown, p)
		}
	}
	return shown
}

func (in *forecastInputs) fleet() orchestration.Fleet { return in.inventory.Fleet }

func (in *forecastInputs) viewTogether(cmd *cobra.Command) (*orchestration.JointView, error) {
	if givenStore(cmd) == "" {
		return orchestration.JointPreview(in.specs, in.fleet(), in.policy, in.at)
	}
	store, err := openStore(cmd.Context(), cmd, false)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	settings := orchestration.Config{Store: store, Policy: in.policy, Clock: stoppedClock(in.at)}
	if in.inventory != nil {
		settings.Resolver = in.fleet()
	}
	m, err := orchestration.New(settings)
	if err != nil {
		return nil, err
	}
	return m.JointView(cmd.Context(), in.specs...)
}

// A stoppedClock always shows the same time.
type stoppedClock time.Time

func (c stoppedClock) Now() time.Time { return time.Time(c) }
