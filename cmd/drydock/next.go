package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/window"
)

const maxSpans = 10_000

type nextOptions struct {
	policy fileFlag
	labels []string
	at     timeFlag
	need   durationFlag
	count  int
	json   bool
}

func nextCommand() *cobra.Command {
	var o nextOptions
	cmd := &cobra.Command{
		Use:   "next [WINDOW...]",
		Short: "Show when a runtime's next maintenance windows are",
		Long: `Show when a runtime's next maintenance windows are, beginning with the one that is open.

Each WINDOW is one of the runtime's own. A policy may give it others, by its labels.`,
		Example: `  drydock next "Sat 22:00-04:00 Europe/Berlin" -n 3
  drydock next --policy policy.yaml --label region=eu-west --need 2h`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	addFileFlag(cmd, &o.policy, "policy", "the policy, in YAML or JSON", documentExtensions)
	cmd.Flags().StringArrayVar(&o.labels, "label", nil, "a label of the runtime, as `KEY=VALUE`; may be repeated")
	cmd.Flags().Var(&o.at, "at", "the time to look from, in RFC 3339 (default now)")
	cmd.Flags().Var(&o.need, "need", "show only windows with this much left")
	cmd.Flags().IntVarP(&o.count, "count", "n", 1, "show up to `COUNT` windows")
	cmd.Flags().BoolVar(&o.json, "json", false, "write JSON")
	return cmd
}

func (o *nextOptions) run(cmd *cobra.Command, args []string) error {
	if o.count < 1 || o.count > maxSpans {
		return badInput(fmt.Errorf("-n must be from 1 to %d, not %d", maxSpans, o.count))
	}
	windows, windowsErr := parseWindows(args)
	labels, labelsErr := parseLabels(o.labels)
	policy, policyErr := loadPolicy(o.policy)
	if err := errors.Join(windowsErr, window.Runtime{Windows: windows}.Validate(), labelsErr, policyErr); err != nil {
		return badInput(err)
	}
	joined := strings.Join(args, " ")
	if _, err := window.Parse(joined); err == nil && len(args) > 1 {
		fmt.Fprintf(cmd.ErrOrStderr(), "drydock: taking these as %d windows; for one, put it in quotes: %q\n", len(args), joined)
	}

	schedule := window.NewCalculator(policy, nil).Schedule(window.Runtime{Labels: labels, Windows: windows})
	at := o.at.orNow()
	spans := nextSpans(schedule, at, o.need.Duration, o.count)
	switch {
	case o.json:
		return writeJSON(cmd.OutOrStdout(), spansJSON(spans, schedule.Rule()))
	case len(spans) == 0:
		_, err := fmt.Fprintln(cmd.OutOrStdout(), whyNoSpan(schedule, at, o.need.Duration))
		return err
	}
	return writeSpans(cmd.OutOrStdout(), spans, schedule, at)
}

func parseWindows(texts []string) ([]window.Window, error) {
	var windows []window.Window
	var errs []error
	for _, text := range texts {
		w, err := window.Parse(text)
		if windows = append(windows, w); err != nil {
			errs = append(errs, fmt.Errorf("window %s: %w", document.Quote(text), err))
		}
	}
	return windows, errors.Join(errs...)
}

func parseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if key = label.Key(strings.TrimSpace(key)); !ok || key == "" {
			return nil, fmt.Errorf("--label %s: want KEY=VALUE", document.Quote(pair))
		}
		if _, repeated := labels[key]; repeated {
			return nil, fmt.Errorf("--label %s: the key was already given", document.Quote(pair))
		}
		labels[key] = strings.TrimSpace(value)
	}
	return labels, nil
}

func nextSpans(s *window.Schedule, at time.Time, need time.Duration, count int) (spans []window.Span) {
	const lastYear = 9980 // The search must stay within what RFC 3339 can write.
	for len(spans) < count && at.Year() < lastYear {
		span, ok := s.Next(at, need)
		if !ok {
			break
		}
		if spans, at = append(spans, span), span.End; at.IsZero() {
			break
		}
	}
	return spans
}

type spanJSON struct {
	Begin *time.Time `json:"begin"`
	End   *time.Time `json:"end"`
	Rule  string     `json:"rule"`
}

func spansJSON(spans []window.Span, rule string) []spanJSON {
	result := make([]spanJSON, len(spans))
	for i, span := range spans {
		result[i].Rule = rule
		if !span.Begin.IsZero() {
			result[i].Begin = &span.Begin
		}
		if !span.End.IsZero() {
			result[i].End = &span.End
		}
	}
	return result
}

func writeSpans(w io.Writer, spans []window.Span, s *window.Schedule, at time.Time) error {
	t := newTable(w, "BEGIN", "END", "LENGTH", "OPENS", "RULE")
	for _, span := range spans {
		length, opens := "-", "open"
		if !span.Begin.IsZero() && !span.End.IsZero() {
			length = document.FormatDuration(span.End.Sub(span.Begin))
		}
		if !span.Contains(at) {
			opens = "in " + roughly(span.Begin.Sub(at))
		}
		t.row(localTime(span.Begin, s.Location()), localTime(span.End, s.Location()), length, opens, s.Rule())
	}
	return t.flush()
}

// roughly gives a wait in its two largest units, rounded down.
func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= day:
		return strings.TrimSuffix(fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour), " 0h")
	case d >= time.Minute:
		return document.FormatDuration(d.Truncate(time.Minute))
	}
	return document.FormatDuration(max(d.Truncate(time.Second), time.Second))
}

func whyNoSpan(s *window.Schedule, at time.Time, need time.Duration) string {
	_, anyShorter := s.Next(at, 0)
	_, anyFrozen := s.IgnoreFreezes().Next(at, 0)
	switch {
	case len(s.Windows()) == 0 && s.Rule() == "":
		return "No window: the policy gives none to a runtime with these labels."
	case anyShorter:
		return "No window of at least " + document.FormatDuration(need) + " in the next ten years."
	case anyFrozen:
		return "No window in the next ten years: freezes cover them all."
	}
	return "No window in the next ten years (" + safe(s.Rule()) + ")."
}
