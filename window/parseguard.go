package window

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
)

const (
	// maxGuards is low because every start is checked against every guard.
	maxGuards = 100
	maxRest   = 365 * 24 * time.Hour
)

func (r *policyReader) guards(v document.Value) (guards []Guard) {
	if v.Kind() == document.List && v.Len() > maxGuards {
		v.Failf("%d guards are more than the limit of %d", v.Len(), maxGuards)
		return nil
	}
	for item := range v.List() {
		guards = append(guards, r.guard(item))
	}
	return guards
}

func (r *policyReader) guard(v document.Value) Guard {
	if !v.Present() {
		v.Failf("want a guard, not nothing")
		return Guard{}
	}
	faults := v.Faults()
	o := v.Object("name", "per", "maxDown", "match", "rest", "ignoreFailed")
	// After a misspelt key, what seems to be missing is not worth saying.
	if !o.Get("maxDown").Present() && v.Faults() == faults {
		o.Get("maxDown").Failf(`a guard needs "maxDown": a count such as 1, or a percentage such as 5%%`)
	}
	return Guard{
		Name:         readName(o.Get("name")),
		Per:          readPer(o.Get("per")),
		Rest:         readRest(o.Get("rest")),
		IgnoreFailed: o.Get("ignoreFailed").Bool(),
		place:        v.Place(),
		maxDown:      document.As(o.Get("maxDown"), parseMaxDown),
		match:        r.match(o.Get("match")),
	}
}

func readPer(v document.Value) string {
	if v.Kind() == document.List {
		v.Failf("want one label, not a list: write a guard for each, or give the runtimes a label that joins them")
		return ""
	}
	if v.Written() && !v.Present() {
		v.Failf("want a label, not nothing: to make all runtimes one group, leave the key out")
	}
	key := strings.TrimSpace(v.Text())
	if !isName(key) {
		v.Failf("a label's key has 1 to %d bytes, and no control characters", maxName)
	}
	return key
}

func readRest(v document.Value) time.Duration {
	rest := v.Duration()
	if rest < 0 || rest > maxRest {
		v.Failf("want a rest between 0s and %s, not %s", document.FormatDuration(maxRest), document.Quote(v.Text()))
	}
	return rest
}

func parseMaxDown(text string) (maxDown, error) {
	digits, isPercentage := strings.CutSuffix(strings.TrimSpace(text), "%")
	number, err := strconv.Atoi(strings.TrimSpace(digits))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return maxDown{}, fmt.Errorf("%s is out of range", document.Quote(text))
	case err != nil || number < 0:
		return maxDown{}, fmt.Errorf("%s is not a count such as 1 or a whole percentage such as 5%%", document.Quote(text))
	case number == 0:
		return maxDown{}, errors.New("zero would let nothing start: write at least 1, or use a freeze to stop all work")
	case isPercentage && number > 100:
		return maxDown{}, fmt.Errorf("%s is more than 100%%", document.Quote(text))
	}
	return maxDown{number: number, isPercentage: isPercentage}, nil
}

// down reads the labels that mark a runtime as broken.
func (r *policyReader) down(v document.Value) conditions {
	faults := v.Faults()
	down := r.match(v)
	if v.Written() && len(down) == 0 && v.Faults() == faults {
		v.Failf(`it is empty, so every runtime would be down: give a label and a pattern, as in {health: "failing|stopped"}, or leave the key out`)
	}
	return down
}
