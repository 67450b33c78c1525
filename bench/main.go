// Bench compares drydock with what one would build on instead.
//
// It runs each comparison in alternation with its peer, checks that both sides
// did all the work, and prints the medians. It starts a PostgreSQL of its own,
// unless $DRYDOCK_TEST_POSTGRES names one.
//
//	go run . [-json] [-only NAME] [-runs N] [-cpuprofile FILE]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"
	_ "time/tzdata" // for Europe/Berlin on a machine without zone files
)

func main() {
	asJSON := flag.Bool("json", false, "print JSON in place of a table")
	only := flag.String("only", "", "run only the comparison of this `name`")
	runs := flag.Int("runs", 5, "how often to run each side")
	profile := flag.String("cpuprofile", "", "run only our side, and write its CPU profile to this `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	chosen, err := choose(*only)
	switch {
	case err != nil:
	case *runs < 1 || flag.NArg() > 0:
		err = errors.New("-runs must be at least 1, and there are no arguments but flags")
	case *profile != "":
		err = profileOurs(ctx, chosen, *runs, *profile)
	default:
		err = report(ctx, chosen, *runs, *asJSON, os.Stdout)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A comparison is our side and a peer's, each doing the same work.
type comparison struct {
	name        string
	floor, goal float64 // for the ratio of our rate to the peer's
	size        int
	ours, peer  side
}

// A side does size pieces of work, checks that it did, and returns how many it did a second.
type side func(ctx context.Context, env *environment, size int) (rate float64, err error)

var comparisons = []comparison{
	{"pool", 1, 2, 200_000, ourPool, workqueuePool},
	{"window", 1, 10, 200_000, ourWindow, cronWindow},
	{"sqlite", 5, 15, 20_000, ourSQLite, riverSQLite},
	{"postgres", 1, 3, 50_000, ourPostgres, riverPostgres},
	{"growth", 0.67, 0.9, 1_000_000, ourMemory, ourMemoryAtATenth},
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
	return comparisons, nil
}

func report(ctx context.Context, chosen []comparison, runs int, asJSON bool, out io.Writer) error {
	var env environment
	defer env.close()
	var results []result
	for _, c := range chosen {
		fmt.Fprintf(os.Stderr, "running %s\n", c.name)
		r, err := c.run(ctx, &env, runs)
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
func (c comparison) run(ctx context.Context, env *environment, runs int) (result, error) {
	r := result{comparison: c}
	type turn struct {
		name  string
		side  side
		rates *rates
	}
	turns := []turn{{"our side", c.ours, &r.ours}, {"the peer", c.peer, &r.peer}}
	for range runs {
		for _, t := range turns {
			runtime.GC()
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

func profileOurs(ctx context.Context, chosen []comparison, runs int, path string) error {
	var env environment
	defer env.close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	for _, c := range chosen {
		for range runs {
			rate, err := c.ours(ctx, &env, c.size)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			fmt.Printf("%s: %.0f a second\n", c.name, rate)
		}
	}
	return nil
}

func rateSince(began time.Time, size int) float64 { return float64(size) / time.Since(began).Seconds() }

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("%d %s, and there should be %d", got, what, want)
	}
	return nil
}
