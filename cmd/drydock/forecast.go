package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/strategy"
)

// listedRuntimes is the largest forecast whose summary names every runtime.
const listedRuntimes = 20

type forecastOptions struct {
	fleet             fleetFlags
	policy, html      fileFlag
	at                timeFlag
	json, all, strict bool

	failures      []string
	durations     []string
	approvalDelay durationFlag
}

func forecastCommand() *cobra.Command {
	var o forecastOptions
	cmd := &cobra.Command{
		Use:   "forecast ROLLOUT --fleet FILE",
		Short: "Show when a rollout would finish, and when each runtime's turn is",
		Long: `Show when a rollout would finish, and when each runtime's turn is.

It runs the real scheduler on simulated time, and needs no store. Every operation
takes the rollout's estimate and succeeds, and notices and approvals come at
once, unless --fail, --takes or --approval-delay says otherwise.

The exit status is 1 if some runtimes can never start.`,
		Example: `  drydock forecast rollout.yaml --fleet fleet.csv --policy policy.yaml
  drydock forecast rollout.yaml --fleet fleet.csv --at 2027-01-04T09:00:00Z --html timeline.html
  drydock forecast rollout.yaml --fleet fleet.csv --takes db-008=3h --approval-delay 2d
  kubectl get nodes -o json | drydock forecast rollout.yaml --fleet /dev/stdin
  drydock forecast rollout.yaml --fleet hosts.csv --field id=Hostname --field 'window=Patch Schedule'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeFile(documentExtensions),
		RunE:              o.run,
	}
	addFleetFlags(cmd, &o.fleet, &o.policy)
	addStrictFlag(cmd, &o.strict)
	cmd.Flags().Var(&o.at, "at", "the time to submit it at, in RFC 3339 (default now)")
	cmd.Flags().BoolVar(&o.json, "json", false, "write JSON")
	addHTMLFlag(cmd, &o.html)
	cmd.Flags().BoolVar(&o.all, "all", false, fmt.Sprintf("list every runtime, also if there are more than %d", listedRuntimes))
	cmd.Flags().StringArrayVar(&o.failures, "fail", nil, "what if the operation on this `RUNTIME` fails; may be repeated")
	cmd.Flags().StringArrayVar(&o.durations, "takes", nil, "what if one takes another time, as `RUNTIME=DURATION`; may be repeated")
	cmd.Flags().Var(&o.approvalDelay, "approval-delay", "what if each approval takes this long")
	return cmd
}

func (o *forecastOptions) run(cmd *cobra.Command, args []string) error {
	// Nearly all that a forecast allocates stays in use, so the default would double its memory for nothing.
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(33))
	}
	whatIf, whatIfErr := o.whatIf()
	spec, specErr := config.LoadRollout(args[0])
	policy, policyErr := loadPolicy(o.policy)
	inventory, fleetErr := o.fleet.load()
	if err := errors.Join(whatIfErr, specErr, policyErr, fleetErr); err != nil {
		return badInput(err)
	}
	warnings := config.Review(config.Inputs{Spec: &spec, Inventory: inventory, Policy: policy})
	if err := heed(warnings, o.strict, func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), safe(line)) }); err != nil {
		return err
	}
	at := o.at.Time
	if at.IsZero() {
		at = time.Now().Truncate(time.Second)
	}
	view, err := orchestration.Preview(spec, inventory.Fleet, policy, at)
	if err != nil {
		return err
	}
	f, err := view.Forecast(cmd.Context(), whatIf)
	if err != nil {
		return err
	}
	if o.html != "" {
		if err := writeTimeline(cmd.Context(), o.html, view, timeline.Options{WhatIf: whatIf, Forecast: &f}); err != nil {
			return err
		}
	}
	if o.json {
		err = writeForecastJSON(cmd.OutOrStdout(), f, warnings)
	} else {
		err = o.writeSummary(cmd.OutOrStdout(), spec, f)
	}
	if err == nil && (len(f.Unschedulable) > 0 || f.Finish.IsZero()) {
		return statusFailed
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

func (o *forecastOptions) writeSummary(w io.Writer, spec orchestration.Spec, f orchestration.Forecast) error {
	total := len(f.Operations) + len(f.Unschedulable)
	name := cmp.Or(spec.ID, "The rollout")
	var verdict string
	switch {
	case total == 0:
		verdict = name + " has nothing to do: its targets select no runtime."
	case f.Pause != nil:
		verdict = fmt.Sprintf("%s would pause after %d of %s: %s.", name, len(f.Operations), plural(total, "runtime"), f.Pause.Message)
	case f.Finish.IsZero():
		verdict = fmt.Sprintf("%s would never finish: %d of %s can never start.", name, len(f.Unschedulable), plural(total, "runtime"))
	default:
		verdict = fmt.Sprintf("%s finishes %s: %s in %s.", name, localTime(f.Finish, time.Local), plural(total, "runtime"), roughly(f.Finish.Sub(f.At)))
	}
	_, err := fmt.Fprintln(w, safe(verdict))
	section := func(header ...string) *table {
		fmt.Fprintln(w)
		return newTable(w, header...)
	}
	if len(f.Operations) > 0 && len(spec.Waves) > 0 {
		err = errors.Join(err, writeWaves(section("WAVE", "RUNTIMES", "FIRST START", "LAST END", "THEN"), spec, f))
	}
	if len(f.Operations) > listedRuntimes && !o.all {
		err = errors.Join(err, writeMilestones(section("DONE", "RUNTIMES", "BY", "AFTER"), f, total))
	} else if len(f.Operations) > 0 {
		t := section("RUNTIME", "WAVE", "START", "END")
		for _, op := range f.Operations {
			end := localTime(op.End, time.Local)
			if op.State != orchestration.Succeeded {
				end += " (" + string(op.State) + ")"
			}
			t.row(op.Runtime.ID, cmp.Or(op.Wave, "-"), localTime(op.Start, time.Local), end)
		}
		err = errors.Join(err, t.flush())
	}
	if len(f.Unschedulable) > 0 {
		err = errors.Join(err, o.writeUnschedulable(section("NEVER STARTS", "WHY"), f.Unschedulable))
	}
	return err
}

func writeWaves(t *table, spec orchestration.Spec, f orchestration.Forecast) error {
	type course struct {
		runtimes    int
		first, last time.Time
	}
	courses := map[string]*course{}
	for i := range f.Operations {
		op := &f.Operations[i]
		c := courses[op.Wave]
		if c == nil {
			c = &course{first: op.Start}
			courses[op.Wave] = c
		}
		if c.runtimes++; op.End.After(c.last) {
			c.last = op.End
		}
	}
	for i, wave := range f.Waves {
		c := cmp.Or(courses[wave.Name], &course{})
		if c.runtimes == 0 && i >= len(spec.Waves) {
			continue // Nothing was left for the rest.
		}
		var then []string
		if soak := wave.SoakUntil.Sub(wave.Passes); soak > 0 {
			then = append(then, "soak "+roughly(soak))
		}
		if next := 1 + slices.IndexFunc(spec.Waves, func(w orchestration.Wave) bool { return w.Name == wave.Name }); next > 0 &&
			next < len(spec.Waves) && spec.Waves[next].Approval {
			then = append(then, "approval")
		}
		t.row(wave.Name, strconv.Itoa(c.runtimes), localTime(c.first, time.Local), localTime(c.last, time.Local), cmp.Or(strings.Join(then, ", "), "-"))
	}
	return t.flush()
}

// writeMilestones shows whether the finish is that of most runtimes, or of a few stragglers.
func writeMilestones(t *table, f orchestration.Forecast, total int) error {
	ends := make([]int64, len(f.Operations))
	for i := range f.Operations {
		ends[i] = f.Operations[i].End.Unix()
	}
	slices.Sort(ends)
	for _, percent := range []int{10, 50, 90, 99, 100} {
		if n := (total*percent + 99) / 100; n <= len(ends) && (n < total || percent == 100) {
			by := time.Unix(ends[n-1], 0)
			t.row(strconv.Itoa(percent)+"%", strconv.Itoa(n), localTime(by, time.Local), roughly(by.Sub(f.At)))
		}
	}
	return t.flush()
}

// writeUnschedulable puts first those that have no window, or that a broken runtime
// keeps back: the others only wait for them.
func (o *forecastOptions) writeUnschedulable(t *table, all []orchestration.Unschedulable) error {
	const mostOfEach = 5
	for _, isCause := range []bool{true, false} {
		n := 0
		for _, u := range all {
			if (u.Wait.Code == strategy.WaitNoWindow || u.Wait.NeedsPerson) != isCause {
				continue
			}
			if n++; n <= mostOfEach || o.all {
				t.row(u.Runtime.ID, u.Wait.Message)
			}
		}
		if n > mostOfEach && !o.all {
			t.row("…", fmt.Sprintf("and %d more; --all lists them", n-mostOfEach))
		}
	}
	return t.flush()
}
