package orchestrationtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// fail fails the test with a summary and the first few lines of detail.
func fail(t testing.TB, summary string, lines []string) bool {
	t.Helper()
	const most = 10
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	t.Errorf("%s", strings.Join(append([]string{summary}, lines...), "\n\t"))
	return false
}

func misuse(t testing.TB, format string, args ...any) bool {
	t.Helper()
	return fail(t, "orchestrationtest: "+fmt.Sprintf(format, args...), nil)
}

// causesFirst puts the runtimes that have no window, or that a broken runtime
// keeps back, before the many that only wait for those runtimes' wave.
func causesFirst(all []orchestration.Unschedulable) []orchestration.Unschedulable {
	var causes, others []orchestration.Unschedulable
	for _, u := range all {
		if u.Wait.Code == strategy.WaitNoWindow || u.Wait.NeedsPerson {
			causes = append(causes, u)
		} else {
			others = append(others, u)
		}
	}
	return slices.Concat(causes, others)
}

func describe(op orchestration.ForecastOperation) string {
	wave := ""
	if op.Wave != "" {
		wave = fmt.Sprintf(" (wave %q)", op.Wave)
	}
	return fmt.Sprintf("runtime %q%s runs from %s to %s", op.Runtime.ID, wave, show(op.Start), show(op.End))
}

func show(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

func showSelector(s orchestration.Selector) string {
	text, err := s.MarshalJSON()
	if err != nil {
		return fmt.Sprintf("%+v", s)
	}
	return string(text)
}
