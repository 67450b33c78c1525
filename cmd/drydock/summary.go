package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// operationStates are in the order in which counts are shown.
var operationStates = []orchestration.State{
	orchestration.Succeeded, orchestration.Failed, orchestration.Skipped,
	orchestration.Canceled, orchestration.InProgress, orchestration.Pending,
}

func stateClause(s orchestration.State) string {
	switch s {
	case orchestration.Succeeded, orchestration.Failed:
		return string(s)
	case orchestration.Canceled:
		return "was canceled"
	}
	return "is " + string(s)
}

// headline is such as "postgres-17 is paused: ana paused it".
func headline(o orchestration.Orchestration) string {
	text := o.ID + " " + stateClause(o.State)
	if o.Pause != nil {
		text += ": " + o.Pause.Message
	}
	return text
}

// countsText is such as "3 succeeded, 1 failed, 9 pending".
func countsText(o orchestration.Orchestration) string {
	var parts []string
	for _, s := range operationStates {
		if n := o.Counts[s]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, s))
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

func endedOf(o orchestration.Orchestration) (ended, total int) {
	for s, n := range o.Counts {
		if total += n; s.Ended() {
			ended += n
		}
	}
	return ended, total
}

func isUndriven(o orchestration.Orchestration) bool {
	return !o.State.Ended() && (o.Driver == nil || !o.Driver.Alive)
}

// isIdle reports whether a standing rollout had nothing left to do when it was last driven.
func isIdle(o orchestration.Orchestration) bool {
	return o.Waiting != nil && o.Waiting.Code == strategy.WaitStanding
}

func driverText(d orchestration.Driver) string {
	if d.Alive {
		return d.Name
	}
	return fmt.Sprintf("nobody is driving; %s last did on %s", cmp.Or(d.Name, "a process"), localTime(d.Seen.Truncate(time.Second), time.Local))
}

// writeSummary says where an orchestration stands, and what a person can do about it.
func writeSummary(w io.Writer, cmd *cobra.Command, o orchestration.Orchestration) error {
	var text strings.Builder
	text.WriteString(indented(headline(o)) + "\n")
	field := func(name, value string) { fmt.Fprintf(&text, "  %-11s %s\n", name, indented(value)) }
	field("Operations", countsText(o))
	if o.State.Ended() {
		field("Ended", localTime(o.EndedAt, time.Local))
	} else if o.Pause == nil && o.SoakUntil.After(time.Now()) {
		field("Wave", o.Wave+", soaking until "+localTime(o.SoakUntil, time.Local))
	} else if o.Wave != "" {
		field("Wave", o.Wave)
	}
	if o.Spec.Reverts != "" {
		field("Reverts", o.Spec.Reverts)
	}
	if !o.Spec.Deadline.IsZero() {
		field("Deadline", localTime(o.Spec.Deadline.At, time.Local))
	}
	if o.Driver != nil {
		field("Driver", driverText(*o.Driver))
	}
	if o.Waiting != nil && o.Pause == nil {
		field("Waiting", o.Waiting.Message)
	}
	if o.UndeliveredNotices > 0 {
		field("Notices", fmt.Sprintf("%d undelivered", o.UndeliveredNotices))
	}
	for _, problem := range o.Problems {
		field("Problem", problem)
	}
	for i, step := range nextSteps(cmd, o) {
		if i == 0 {
			field("Next", step)
		} else {
			field("  or", step)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// nextSteps are the commands that would move an orchestration on.
func nextSteps(cmd *cobra.Command, o orchestration.Orchestration) []string {
	retry, resume := commandLine(cmd, "retry", o.ID), commandLine(cmd, "resume", o.ID)
	accept := commandLine(cmd, "resume --accept", o.ID)
	switch {
	case o.State == orchestration.Failed:
		return []string{retry}
	case o.State.Ended() || o.State == orchestration.Canceling:
	case o.Pause == nil && o.Approval != "":
		return []string{commandLine(cmd, "approve", o.ID, o.Approval)}
	case o.Pause == nil && o.Waiting != nil && o.Waiting.Code == strategy.WaitPaused:
		return []string{commandLine(cmd, "resume --all")}
	case o.Pause == nil && o.Waiting != nil && o.Waiting.Code == strategy.WaitGuard && o.Waiting.NeedsPerson:
		return []string{
			commandLine(cmd, "status --down") + "  # which runtimes a failure has left broken",
			commandLine(cmd, "repaired", "RUNTIME") + "  # once such a runtime is up again",
		}
	case o.Pause == nil && o.Counts[orchestration.Failed] > 0 && (isIdle(o) || o.Waiting != nil && o.Waiting.Code == strategy.WaitOrder && o.Waiting.NeedsPerson):
		return []string{retry}
	case o.Pause == nil:
	case o.Pause.Cleared || o.Pause.Cause == strategy.CauseUser:
		return []string{resume}
	case o.Counts[orchestration.Failed] > 0 && (o.Pause.Cause == strategy.CauseBudget || o.Pause.Cause == strategy.CauseUnproven):
		return []string{retry + " && " + resume, accept}
	default:
		return []string{resume + "  # once that is mended, and a run has seen it", accept}
	}
	return nil
}
