// Package advice puts a forecast's advice into words, for the command and the timeline.
package advice

import (
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
)

// Describe says what a person would do to a spec, or to its policy, to make a change.
func Describe(change orchestration.Change) string {
	lifted, name := change.Lifted, document.Quote(change.Name)
	switch {
	case change.To > 0:
		return fmt.Sprintf("raise parallel to %d", change.To)
	case lifted == "parallel":
		return "run all in parallel"
	case lifted == "windows" || lifted == "freezes":
		return "ignore " + lifted
	case strings.HasPrefix(lifted, "waves["):
		_, key, _ := strings.Cut(lifted, ".")
		return "remove the " + key + " of wave " + name
	case strings.HasPrefix(lifted, "guards[") && change.Name != "":
		return "remove the guard " + name + " from the policy"
	case strings.HasPrefix(lifted, "guards["):
		return "remove " + lifted + " from the policy"
	}
	return "remove " + lifted
}
