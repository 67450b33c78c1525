package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/window"
)

type forecastOptions struct {
	fleet             fleetFlags
	policy, html      fileFlag
	at, by            timeFlag
	json, all, strict bool

	failures      []string
	durations     []string
	approvalDelay durationFlag
}

func forecastCommand() *cobra.Command {
	var o forecastOptions
	cmd := &cobra.Command{
		Use:   "forecast ROLLOUT... --fleet FILE",
		Short: "Show when rollouts would finish, and when each runtime's turn is",
		Long: `Show when rollouts would finish, and when each runtime's turn is.

It runs the real scheduler on simulated time, and needs no store. Every operation
takes the rollout's estimate and succeeds, and notices and approvals come at
once, unless --fail, --takes or --approval-delay says otherwise.

Several rollouts share the runtimes and the guards, and the earlier one chooses
first. With --store, the unfinished ones there come before the files, which may
then be left out. A revert needs --store. Nothing is stored.

The exit status is 1 if some runtimes can never start, or the time of --by is missed.`,
		Example: `  drydock forecast rollout.yaml --fleet fleet.csv --policy policy.yaml
  drydock forecast rollout.yaml --fleet fleet.csv --at 2027-01-04T09:00:00Z --html timeline.html
  drydock forecast rollout.yaml --fleet fleet.csv --takes db-008=3h --approval-delay 2d
  drydock forecast os.yaml postgres.yaml --fleet fleet.csv --policy policy.yaml
  drydock forecast patch.yaml --fleet fleet.csv --policy policy.yaml --store drydock.db --by 2027-02-01T00:00:00Z
  kubectl get nodes -o json | drydock forecast rollout.yaml --fleet /dev/stdin
  drydock forecast rollout.yaml --fleet hosts.csv --field id=Hostname --field 'window=Patch Schedule'`,
		Args:              o.checkArgs,
		ValidArgsFunction: cobra.FixedCompletions(documentExtensions, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              o.run,
	}
	addFleetFlags(cmd, &o.fleet, &o.policy)
	addStrictFlag(cmd, &o.strict)
	cmd.Flags().Var(new(storeFlag), "store", "also forecast the unfinished rollouts in this SQLite file or postgres:// URL; $DRYDOCK_STORE is not read")
	cmd.Flags().Var(&o.at, "at", "the time to submit it at, in RFC 3339 (default now)")
	cmd.Flags().Var(&o.by, "by", "say whether the rollout finishes by this time, in RFC 3339, and if not what would help")
	cmd.Flags().BoolVar(&o.json, "json", false, "write JSON")
	addHTMLFlag(cmd, &o.html)
	cmd.Flags().BoolVar(&o.all, "all", false, fmt.Sprintf("list every runtime, also if there are more than %d", listedRuntimes))
	cmd.Flags().StringArrayVar(&o.failures, "fail", nil, "what if the operation on this `RUNTIME` fails; may be repeated")
	cmd.Flags().StringArrayVar(&o.durations, "takes", nil, "what if one takes another time, as `RUNTIME=DURATION`; may be repeated")
	cmd.Flags().Var(&o.approvalDelay, "approval-delay", "what if each approval takes this long")
	return cmd
}

func (o *forecastOptions) checkArgs(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0 && givenStore(cmd) == "":
		return errors.New("name a rollout file, or a store with --store")
	case len(args) != 1 && !o.by.IsZero():
		return fmt.Errorf("--by gives advice for one rollout file, and got %d; to heed others, give their --store", len(args))
	case len(args) > 0:
		return cmd.MarkFlagRequired("fleet")
	}
	return nil
}

// An outlook is all that the command has found out.
type outlook struct {
	whatIf orchestration.WhatIf
	// joint is nil for a single file with no store and no advice.
	joint    *orchestration.JointView
	rollouts []rolloutForecast
	// isList says that the result is a list, however many rollouts it has.
	isList bool
}

// A rolloutForecast is one rollout's share of an outlook.
type rolloutForecast struct {
	orchestration.Forecast
	view     *orchestration.View
	warnings window.Problems
	// advice is nil unless it was asked for.
	advice *orchestration.Advice
}

func (r rolloutForecast) fallsShort() bool {
	return len(r.Unschedulable) > 0 || r.Finish.IsZero() || r.advice != nil && !r.advice.Meets
}

func (o *forecastOptions) run(cmd *cobra.Command, paths []string) error {
	// Nearly all that a forecast allocates stays in use, so the default would double its memory for nothing.
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(33))
	}
	in, err := o.readInputs(cmd, paths)
	if err != nil {
		return err
	}
	found, err := o.forecast(cmd, in)
	if err != nil {
		return err
	}
	if !o.by.IsZero() {
		if err := found.advise(cmd, in.specs[0].ID, o.by.Time); err != nil {
			return err
		}
	}
	if o.html != "" {
		if err := writePage(o.html, func(w io.Writer) error { return found.draw(cmd.Context(), w) }); err != nil {
			return err
		}
	}
	if o.json {
		err = found.writeJSON(cmd.OutOrStdout())
	} else {
		err = o.writeText(cmd.OutOrStdout(), found)
	}
	for _, r := range found.rollouts {
		if err == nil && r.fallsShort() {
			return statusFailed
		}
	}
	return err
}

func (o *forecastOptions) forecast(cmd *cobra.Command, in *forecastInputs) (*outlook, error) {
	found := &outlook{whatIf: in.whatIf, isList: in.isList}
	if !in.isList && o.by.IsZero() {
		view, err := orchestration.Preview(in.specs[0], in.fleet(), in.policy, in.at)
		if err != nil {
			return nil, err
		}
		f, err := view.Forecast(cmd.Context(), in.whatIf)
		found.rollouts = []rolloutForecast{{Forecast: f, view: view, warnings: in.warnings[in.specs[0].ID]}}
		return found, err
	}
	var err error
	if found.joint, err = in.viewTogether(cmd); err != nil {
		return nil, err
	}
	forecasts, err := found.joint.Forecast(cmd.Context(), in.whatIf)
	if err != nil {
		return nil, err
	}
	for i, view := range found.joint.Views() {
		found.rollouts = append(found.rollouts, rolloutForecast{Forecast: forecasts[i], view: view, warnings: in.warnings[forecasts[i].ID]})
	}
	return found, nil
}

func (found *outlook) draw(ctx context.Context, w io.Writer) error {
	if !found.isList {
		r := found.rollouts[0]
		return timeline.Write(ctx, w, r.view, timeline.Options{WhatIf: found.whatIf, Forecast: &r.Forecast, Advice: r.advice})
	}
	options := timeline.JointOptions{WhatIf: found.whatIf}
	for _, r := range found.rollouts {
		options.Forecasts = append(options.Forecasts, r.Forecast)
		if r.advice != nil {
			options.Advice = r.advice
		}
	}
	return timeline.WriteJoint(ctx, w, found.joint, options)
}

func (o *forecastOptions) writeText(w io.Writer, found *outlook) (err error) {
	if len(found.rollouts) == 0 {
		_, err = fmt.Fprintln(w, "The store has no unfinished rollouts.")
	}
	if len(found.rollouts) > 1 {
		err = writeOverview(w, found.rollouts)
	}
	for _, r := range found.rollouts {
		if len(found.rollouts) > 1 {
			fmt.Fprint(w, "\n\n")
		}
		err = errors.Join(err, o.writeSummary(w, r))
	}
	for _, r := range found.rollouts { // It comes last, where a terminal leaves it in sight.
		if r.advice != nil {
			err = errors.Join(err, o.writeAdvice(w, r))
		}
	}
	return err
}

func (o *forecastOptions) whatIf() (orchestration.WhatIf, error) {
	whatIf := orchestration.WhatIf{Failures: o.failures, Durations: map[string]time.Duration{}, ApprovalDelay: o.approvalDelay.Duration}
	for _, pair := range o.durations {
		var takes durationFlag
		i := strings.LastIndexByte(pair, '=') // An ID may have one too.
		if i < 0 || takes.Set(pair[i+1:]) != nil {
			return whatIf, fmt.Errorf("--takes %s: want RUNTIME=DURATION, such as db-008=3h", document.Quote(pair))
		}
		whatIf.Durations[pair[:i]] = takes.Duration
	}
	return whatIf, nil
}
