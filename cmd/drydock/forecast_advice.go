package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/advice"
	"github.com/drydock/drydock/orchestration"
)

// advise adds the advice for one rollout. That takes many forecasts, so it shows its progress on a terminal.
func (found *outlook) advise(cmd *cobra.Command, id string, by time.Time) error {
	ctx, release := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer release()
	out := newConsole(cmd.ErrOrStderr())
	out.setFooter("Looking for what would help")
	defer out.setFooter()

	given, err := found.joint.Advise(ctx, orchestration.Goal{ID: id, By: by, WhatIf: found.whatIf, Progress: func(done, planned int) {
		out.setFooter(fmt.Sprintf("Looking for what would help: %d of %d forecasts done", done, planned))
	}})
	if ctx.Err() != nil {
		return errors.New("interrupted before the advice was complete")
	}
	for i, r := range found.rollouts {
		if r.ID == id {
			found.rollouts[i].advice = &given
		}
	}
	return err
}

func (o *forecastOptions) writeAdvice(w io.Writer, r rolloutForecast) error {
	var err error
	say := func(format string, args ...any) { _, err = fmt.Fprintln(w, safe(fmt.Sprintf(format, args...))) }
	by, late := localTime(r.advice.By, time.Local), r.advice.Late
	say("")
	switch {
	case r.advice.Meets:
		say("%s is done by %s, with %s to spare.", r.ID, by, roughly(r.advice.By.Sub(r.Finish)))
		return err
	case r.Finish.IsZero():
		say("%s is not done by %s, nor later.", r.ID, by)
	default:
		say("%s is not done by %s: it is %s late.", r.ID, by, roughly(r.Finish.Sub(r.advice.By)))
	}
	switch {
	case len(late) == 0:
		say("Every operation ends in time, but the rollout itself does not.")
	case len(late) <= listedRuntimes || o.all:
		say("Later or never: %s.", strings.Join(late, ", "))
	default:
		say("Later or never: %s; --all lists them.", some(late))
	}
	if len(r.advice.Changes) == 0 {
		say("No single change of the pace, the guards, the windows or the freezes would help.")
		return err
	}
	say("")
	t := newTable(w, "ONE CHANGE ALONE", "FINISH", "IN TIME")
	for _, change := range r.advice.Changes {
		inTime := "no"
		if change.Meets {
			inTime = "yes"
		}
		t.row(advice.Describe(change), localTime(change.Finish, time.Local), inTime)
	}
	return errors.Join(err, t.flush())
}
