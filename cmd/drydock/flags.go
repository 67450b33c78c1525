package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/window"
)

var (
	documentExtensions = []string{"yaml", "yml", "json"}
	fleetExtensions    = []string{"csv", "tsv", "yaml", "yml", "json", "jsonl"}
)

// fileFlag is a path, or empty if the flag was not given. It refuses an empty
// value, so that --policy "$UNSET" does not mean "no policy".
type fileFlag string

func (f *fileFlag) String() string { return string(*f) }
func (f *fileFlag) Type() string   { return "FILE" }

func (f *fileFlag) Set(path string) error {
	if path == "" {
		return errors.New("want a file's name")
	}
	*f = fileFlag(path)
	return nil
}

func addFileFlag(cmd *cobra.Command, f *fileFlag, name, usage string, extensions []string) {
	cmd.Flags().Var(f, name, usage)
	_ = cmd.MarkFlagFilename(name, extensions...) // It fails only for a flag that does not exist.
}

// fleetFlags say which file has the runtimes, and where in it what is.
type fleetFlags struct {
	path   fileFlag
	fields fieldsFlag
}

func (f *fleetFlags) add(cmd *cobra.Command, usage string) {
	addFileFlag(cmd, &f.path, "fleet", usage, fleetExtensions)
	cmd.Flags().Var(&f.fields, "field", "where the fleet has its id, window, freeze, zone, labels or a label; may be repeated")
}

func (f *fleetFlags) load() (*config.Inventory, error) {
	return config.LoadInventory(string(f.path), f.fields...)
}

func addFleetFlags(cmd *cobra.Command, fleet *fleetFlags, policy *fileFlag) {
	fleet.add(cmd, "the runtimes, in CSV, YAML or JSON, or as kubectl, aws or gcloud list them")
	addFileFlag(cmd, policy, "policy", "the policy, in YAML or JSON", documentExtensions)
}

// fieldsFlag gathers each NAME=PATH.
type fieldsFlag []config.Field

func (f *fieldsFlag) String() string { return "" }
func (f *fieldsFlag) Type() string   { return "NAME=PATH" }

func (f *fieldsFlag) Set(pair string) error {
	name, path, _ := strings.Cut(pair, "=")
	if strings.TrimSpace(name) == "" || strings.TrimSpace(path) == "" {
		return errors.New("want NAME=PATH, such as id=hostname")
	}
	*f = append(*f, config.Field{Name: name, Path: path})
	return nil
}

func addStrictFlag(cmd *cobra.Command, strict *bool) {
	cmd.Flags().BoolVar(strict, "strict", false, "refuse a rollout, fleet and policy that have warnings")
}

// completeFile completes a command's only argument as a file.
func completeFile(extensions []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return extensions, cobra.ShellCompDirectiveFilterFileExt
	}
}

// loadPolicy reads the file of a --policy flag, and gives nil if there is none.
func loadPolicy(path fileFlag) (*window.Policy, error) {
	if path == "" {
		return nil, nil
	}
	policy, err := config.LoadPolicy(string(path))
	return policy, badInput(err)
}

// timeFlag is an instant in RFC 3339, or zero if the flag was not given.
type timeFlag struct{ time.Time }

func (f *timeFlag) Type() string { return "TIME" }

func (f *timeFlag) String() string {
	if f.IsZero() {
		return ""
	}
	return f.Format(time.RFC3339)
}

func (f *timeFlag) Set(text string) error {
	t, err := document.ParseTime(text)
	switch {
	case err != nil:
		return errors.New("want an RFC 3339 time with its offset, such as 2027-01-09T22:00:00Z")
	case t.Year() < 1900 || t.Year() > 9000:
		return errors.New("want a year from 1900 to 9000")
	}
	f.Time = t
	return nil
}

func (f *timeFlag) orNow() time.Time {
	if f.IsZero() {
		return time.Now().UTC()
	}
	return f.Time
}

// durationFlag is a duration as files have it, with "d" for days. It is never negative.
type durationFlag struct{ time.Duration }

func (f *durationFlag) Type() string { return "DURATION" }

func (f *durationFlag) String() string {
	if f.Duration == 0 {
		return ""
	}
	return document.FormatDuration(f.Duration)
}

func (f *durationFlag) Set(text string) error {
	d, err := document.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("want a duration such as 45m, 2h30m or 7d")
	}
	f.Duration = d
	return nil
}
