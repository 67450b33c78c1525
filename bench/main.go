// Bench compares drydock with what one would build on instead.
//
// It runs each comparison in alternation with its peer, checks that both sides
// did all the work, and prints the medians. It starts a PostgreSQL of its own,
// unless $DRYDOCK_TEST_POSTGRES names one.
//
//	go run . [-json] [-only NAME] [-runs N] [-size N] [-cpuprofile FILE]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	_ "time/tzdata" // for Europe/Berlin on a machine without zone files
)

// options are the command's flags.
type options struct {
	asJSON     bool
	only       string
	runs, size int
	profile    string
}

func main() {
	var o options
	flag.BoolVar(&o.asJSON, "json", false, "print JSON in place of a table")
	flag.StringVar(&o.only, "only", "", "run only the comparison of this `name`")
	flag.IntVar(&o.runs, "runs", 0, "how often to run each side, in place of each comparison's own number")
	flag.IntVar(&o.size, "size", 0, "how many pieces of work a run has, in place of each comparison's own number")
	flag.StringVar(&o.profile, "cpuprofile", "", "with -only, run our side once and write its CPU profile to this `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	switch {
	case flag.NArg() > 0:
		return errors.New("there are no arguments but flags")
	case o.runs < 0:
		return errors.New("-runs must be at least 1")
	case o.size != 0 && o.size < 10:
		return errors.New("-size must be at least 10")
	case o.profile != "" && o.only == "":
		return errors.New("-cpuprofile needs -only")
	}
	chosen, err := choose(o.only)
	if err != nil {
		return err
	}
	for i := range chosen {
		chosen[i].runs = cmp.Or(o.runs, chosen[i].runs)
		chosen[i].size = cmp.Or(o.size, chosen[i].size)
	}
	if o.profile != "" {
		return profileOurs(ctx, chosen[0], o.profile)
	}
	return report(ctx, chosen, o.asJSON, os.Stdout)
}

// A comparison is our side and a peer's, each doing the same work.
type comparison struct {
	name        string
	floor, goal float64 // for the ratio of our rate to the peer's
	size, runs  int
	ours, peer  side
}

// A side does size pieces of work, checks that it did, and returns how many it did a second.
type side func(ctx context.Context, env *environment, size int) (rate float64, err error)

var comparisons = []comparison{
	{name: "pool", floor: 1, goal: 2, size: 200_000, runs: 7, ours: ourPool, peer: workqueuePool},
	{name: "window", floor: 10, goal: 30, size: 200_000, runs: 7, ours: ourWindow, peer: cronWindow},
	{name: "sqlite", floor: 10, goal: 15, size: 20_000, runs: 5, ours: alone.onSQLite, peer: riverSQLite},
	{name: "postgres", floor: 1.5, goal: 3, size: 50_000, runs: 5, ours: alone.onPostgres, peer: riverPostgres},
	{name: "growth", floor: 0.75, goal: 0.9, size: 1_000_000, runs: 1, ours: alone.inMemory, peer: alone.inMemoryAtATenth},
	{name: "guarded", floor: 0.5, goal: 0.8, size: 15_000, runs: 3, ours: guarded.onPostgres, peer: alone.onPostgres},
	{name: "crowded", floor: 0.8, goal: 0.95, size: 30_000, runs: 2, ours: crowded.onPostgres, peer: alone.onPostgres},
}

func choose(only string) ([]comparison, error) {
	var names []string
	for _, c := range comparisons {
		if names = append(names, c.name); c.name == only {
			return []comparison{c}, nil
		}
	}
	if only != "" {
		return nil, fmt.Errorf("there is no comparison %q; there are %s", only, strings.Join(names, ", "))
	}
	return slices.Clone(comparisons), nil
}

func report(ctx context.Context, chosen []comparison, asJSON bool, out io.Writer) error {
	var env environment
	defer env.close()
	var results []result
	for _, c := range chosen {
		fmt.Fprintf(os.Stderr, "running %s\n", c.name)
		r, err := c.run(ctx, &env)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		results = append(results, r)
	}
	if asJSON {
		return writeJSON(out, results)
	}
	return writeTable(out, results)
}

// run lets the sides take turns at going first, so that neither always inherits the other's heap.
func (c comparison) run(ctx context.Context, env *environment) (result, error) {
	r := result{comparison: c}
	type turn struct {
		name  string
		side  side
		rates *rates
	}
	turns := []turn{{"our side", c.ours, &r.ours}, {"the peer", c.peer, &r.peer}}
	for range c.runs {
		for _, t := range turns {
			rate, err := t.side(ctx, env, c.size)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return r, fmt.Errorf("%s: %w", t.name, err)
			}
			*t.rates = append(*t.rates, rate)
		}
		slices.Reverse(turns)
	}
	return r, nil
}

func profileOurs(ctx context.Context, c comparison, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	env := environment{profile: file}
	defer env.close()
	rate, err := c.ours(ctx, &env, c.size)
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	fmt.Printf("%s: %.0f a second\n", c.name, rate)
	return nil
}

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("%d %s, and there should be %d", got, what, want)
	}
	return nil
}
