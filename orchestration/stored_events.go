package orchestration

import (
	"fmt"
	"time"

	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/strategy"
)

func operationEvent(op *operationRecord, now time.Time) journal.Event {
	return journal.Event{
		Time: now, Type: string(OperationEvent), Runtime: op.Runtime.ID, Attempt: op.Attempt,
		State: string(op.State), Message: op.Message,
	}
}

// headerEvents tells of the difference between two of the orchestration's headers.
func (s *summary) headerEvents(before, after *header, now time.Time) (events []journal.Event) {
	was, is, waves := before.Checkpoint, after.Checkpoint, s.waves()
	tell := func(wave int, what string) {
		events = append(events, journal.Event{Time: now, Type: string(WaveEvent), Message: fmt.Sprintf("wave %q %s", waves.WaveName(wave), what)})
	}
	if is.Wave != was.Wave {
		if was.Passed.IsZero() {
			tell(was.Wave, "is over")
		}
		tell(is.Wave, "opened")
	}
	if soakEnd := waves.SoakEnd(is); !soakEnd.IsZero() && (is.Wave != was.Wave || !is.Passed.Equal(was.Passed)) {
		what := "passed"
		if after.Pause != nil && after.Pause.Cause != strategy.CauseUser {
			what = "has run" // Beside its failures, "passed" would read as a success.
		}
		if soakEnd.After(is.Passed) {
			what += ", and soaks until " + formatTime(soakEnd)
		}
		tell(is.Wave, what)
	}
	newCause := before.Pause != nil && after.Pause != nil && before.Pause.Cause != after.Pause.Cause
	if before.State != after.State || newCause {
		event := journal.Event{Time: now, Type: string(OrchestrationEvent), State: string(after.State)}
		if after.Pause != nil {
			event.Message = after.Pause.Message
		}
		events = append(events, event)
	}
	return events
}
