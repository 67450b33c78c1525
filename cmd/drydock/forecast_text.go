package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// listedRuntimes is the largest forecast whose summary names every runtime.
const listedRuntimes = 20

func (o *forecastOptions) writeSummary(w io.Writer, r rolloutForecast) error {
	spec, f := r.view.Orchestration().Spec, r.Forecast
	total := len(f.Operations) + len(f.Unschedulable)
	name := cmp.Or(spec.ID, "The rollout")
	var verdict string
	switch {
	case total == 0 && len(f.Skipped) > 0:
		verdict = name + " has nothing left to do."
	case total == 0 && spec.Reverts != "":
		verdict = fmt.Sprintf("%s has nothing to do: %s has changed none of its runtimes.", name, spec.Reverts)
	case total == 0:
		verdict = name + " has nothing to do: its targets select no runtime."
	case f.Pause != nil:
		verdict = fmt.Sprintf("%s would pause after %d of %s: %s.", name, len(f.Operations), plural(total, "runtime"), f.Pause.Message)
	case f.Finish.IsZero():
		verdict = fmt.Sprintf("%s would never finish: %d of %s can never start.", name, len(f.Unschedulable), plural(total, "runtime"))
	default:
		verdict = fmt.Sprintf("%s finishes %s: %s in %s.", name, localTime(f.Finish, time.Local), plural(total, "runtime"), roughly(f.Finish.Sub(f.At)))
	}
	var err error
	for _, line := range append([]string{verdict}, remarks(spec, f)...) {
		_, err = fmt.Fprintln(w, safe(line))
	}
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
			t.row(op.Runtime.ID, cmp.Or(op.Wave, "-"), localTime(op.Start, time.Local), end+forcedMark(op.Forced))
		}
		err = errors.Join(err, t.flush())
	}
	if len(f.Unschedulable) > 0 {
		err = errors.Join(err, o.writeUnschedulable(section("NEVER STARTS", "WHY"), f.Unschedulable))
	}
	return err
}

func writeOverview(w io.Writer, rollouts []rolloutForecast) error {
	t := newTable(w, "ROLLOUT", "RUNTIMES", "FINISH")
	for _, r := range rollouts {
		finish := "never, without a person"
		if !r.Finish.IsZero() {
			finish = localTime(r.Finish, time.Local)
		}
		t.row(r.ID, strconv.Itoa(len(r.Operations)+len(r.Unschedulable)), finish)
	}
	return t.flush()
}

// remarks are what a reader has to know beside the finish.
func remarks(spec orchestration.Spec, f orchestration.Forecast) (lines []string) {
	if !spec.Deadline.IsZero() {
		lines = append(lines, describeForcing(spec.Deadline.At, f))
	}
	if len(f.Skipped) > 0 {
		lines = append(lines, fmt.Sprintf("It leaves %s to a later rollout.", some(f.Skipped)))
	}
	if spec.Standing {
		lines = append(lines, "That is for the runtimes known now. It is standing, so it then waits for more.")
	}
	return lines
}

// describeForcing says how far past the deadline the work goes, as that is only when forcing begins.
func describeForcing(deadline time.Time, f orchestration.Forecast) string {
	var forced int
	var last time.Time
	for i := range f.Operations {
		if op := &f.Operations[i]; op.Forced {
			forced++
			if op.End.After(last) {
				last = op.End
			}
		}
	}
	subject := "The deadline, " + localTime(deadline, time.Local) + ","
	switch {
	case forced == 0:
		return subject + " forces nobody."
	case last.After(deadline):
		return fmt.Sprintf("%s forces %s. The last forced one ends %s after it.", subject, plural(forced, "operation"), roughly(last.Sub(deadline)))
	}
	return fmt.Sprintf("%s forces %s. The last forced one ends by then.", subject, plural(forced, "operation"))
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
