// Package advice puts a forecast's advice into words, for the command and the timeline.
package advice

import (
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
)

// Describe says what a person would do to a spec, or to its policy, to make a change.
func Describe(change orchestration.Change, spec orchestration.Spec) string {
	for i, wave := range spec.Waves {
		switch place := document.IndexPlace("waves", i); change.Lifted {
		case place + ".parallel":
			return "remove the parallel of wave " + document.Quote(wave.Name)
		case place + ".soak":
			return "remove the soak of wave " + document.Quote(wave.Name)
		}
	}
	switch lifted := change.Lifted; {
	case change.To > 0:
		return fmt.Sprintf("raise parallel to %d", change.To)
	case lifted == "parallel":
		return "run all in parallel"
	case lifted == "windows" || lifted == "freezes":
		return "ignore " + lifted
	case strings.HasPrefix(lifted, "guards["):
		return "remove " + lifted + " from the policy"
	default:
		return "remove " + lifted
	}
}
