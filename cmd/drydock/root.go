package main

import (
	"context"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by a release's build, with -ldflags "-X main.version=v1.2.3".
var version string

// commands are listed in the help by name.
func commands() []*cobra.Command {
	return []*cobra.Command{
		nextCommand(),
		lintCommand(),
		forecastCommand(),
		runCommand(),
		serveCommand(),
		statusCommand(),
		explainCommand(),
		upcomingCommand(),
		eventsCommand(),
		pauseCommand(),
		resumeCommand(),
		cancelCommand(),
		approveCommand(),
		retryCommand(),
		skipCommand(),
		abandonCommand(),
		rescheduleCommand(),
		dropNoticesCommand(),
		repairedCommand(),
		deleteCommand(),
		purgeCommand(),
		copyCommand(),
	}
}

// run is the whole program, and returns its exit status. Commands reach the
// streams and the context only through cobra, so tests can run them in process.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "drydock",
		Short: "Roll an operation out over a fleet, each runtime inside its own maintenance window",
		Example: `  drydock next "Sat 22:00-04:00 Europe/Berlin"
  drydock lint policy.yaml --fleet fleet.csv
  drydock forecast rollout.yaml --fleet fleet.csv --policy policy.yaml
  drydock run rollout.yaml --fleet fleet.csv --policy policy.yaml -- ./upgrade.sh
  drydock status`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(commands()...)
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addBuiltins(root)

	began := false
	markBeginning(root, &began)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		return reportUsage(stderr, cmd, err)
	}
	return report(stderr, err)
}

// addBuiltins adds cobra's own commands, made to refuse what they do not know.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  drydock help next"
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(drydock completion bash)"
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

// markBeginning notes when a command's own work begins. Any error before that
// is about the command line.
func markBeginning(root *cobra.Command, began *bool) {
	for _, cmd := range root.Commands() {
		if work := cmd.RunE; work != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				*began = true
				return work(cmd, args)
			}
		}
	}
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
