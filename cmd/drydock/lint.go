package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/window"
)

type lintOptions struct {
	fleet  fleetFlags
	need   durationFlag
	at     timeFlag
	strict bool
	json   bool
}

func lintCommand() *cobra.Command {
	var o lintOptions
	cmd := &cobra.Command{
		Use:   "lint POLICY",
		Short: "Check a policy for errors, and for what its author probably did not mean",
		Long: `Check a policy for errors, and for what its author probably did not mean.

The exit status is 1 if there are errors or, with --strict, warnings.`,
		Example: `  drydock lint policy.yaml
  drydock lint policy.yaml --fleet fleet.csv --need 2h --strict`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeFile(documentExtensions),
		RunE:              o.run,
	}
	o.fleet.add(cmd, "also check these runtimes, and the policy against them")
	cmd.Flags().Var(&o.need, "need", "warn of windows shorter than this")
	cmd.Flags().Var(&o.at, "at", "the time to judge from, in RFC 3339 (default now)")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "fail on warnings too")
	cmd.Flags().BoolVar(&o.json, "json", false, "write JSON")
	return cmd
}

func (o *lintOptions) run(cmd *cobra.Command, args []string) error {
	path := args[0]
	problems, err := o.problems(path)
	if err != nil {
		return badInput(err)
	}
	found := map[window.Severity]int{}
	for _, p := range problems {
		found[p.Severity]++
	}
	errs, warnings := found[window.SeverityError], found[window.SeverityWarning]

	if o.json {
		err = writeJSON(cmd.OutOrStdout(), problemsJSON(problems))
	} else if err = writeProblems(cmd.OutOrStdout(), path, problems); err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s, %s\n", safe(path), plural(errs, "error"), plural(warnings, "warning"))
	}
	if err == nil && (errs > 0 || o.strict && warnings > 0) {
		return statusFailed
	}
	return err
}

func (o *lintOptions) problems(path string) (window.Problems, error) {
	options := window.LintOptions{Need: o.need.Duration}
	if o.fleet.path == "" {
		if len(o.fleet.fields) > 0 {
			return nil, errors.New("--field needs a --fleet")
		}
		return config.LintPolicy(path, o.at.orNow(), options)
	}
	inventory, err := o.fleet.load()
	if err != nil {
		return nil, err
	}
	options.Fleet = inventory.Fleet
	policy, problems, err := config.LoadAndLintPolicy(path, o.at.orNow(), options)
	if len(inventory.Fleet) == 0 {
		problems = append(problems, window.Problem{
			Severity: window.SeverityWarning, Message: "the fleet has no runtimes to check the policy against",
		})
	}
	// Without the policy, there is no telling which labels are unused.
	if policy != nil {
		for _, p := range config.Review(config.Inputs{Inventory: inventory, Policy: policy}) {
			if !strings.HasPrefix(p.Place, "guards[") { // The policy's own lint has said that, with its line.
				problems = append(problems, p)
			}
		}
	}
	return problems, err
}

type problemJSON struct {
	Severity window.Severity `json:"severity"`
	Place    string          `json:"place"`
	Message  string          `json:"message"`
	Line     int             `json:"line,omitempty"`
}

func problemsJSON(problems window.Problems) []problemJSON {
	result := make([]problemJSON, len(problems))
	for i, p := range problems {
		result[i] = problemJSON{p.Severity, p.Place, p.Message, p.Line}
	}
	return result
}

// writeProblems writes a line for each, in the form that editors and CI systems follow.
func writeProblems(w io.Writer, path string, problems window.Problems) error {
	var text strings.Builder
	for _, p := range problems {
		where := path
		if p.Line > 0 {
			where += fmt.Sprintf(":%d", p.Line)
		}
		text.WriteString(safe(fmt.Sprintf("%s: %s: %v", where, p.Severity, p)) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
