package update

import (
	"fmt"
	"strings"
)

const (
	maxEventLength   = 100
	maxMessageLength = 1000
)

// Event tells of a change of a snapshot, a control or the update, in the shape
// that a Kubernetes event recorder takes.
type Event struct {
	Type EventType
	// Reason is "Snapshot", "Control" or "Update" and then the new state, as in
	// "SnapshotTriggerFailed". There are also "ControlRetrying" and "UpdateFailed".
	Reason string
	// Message has at most 100 characters.
	Message string
}

// EventType says whether an event is bad news.
type EventType string

// The types of an event.
const (
	Normal  EventType = "Normal"
	Warning EventType = "Warning"
)

// eventsBetween works out the events from two statuses, so that no change can
// go untold.
func eventsBetween(before, after *Status) (events []Event) {
	add := func(reason, subject, trouble string) {
		event := Event{Normal, reason, subject}
		if trouble != "" {
			event.Type, event.Message = Warning, subject+": "+trouble
		}
		event.Message = cut(event.Message, maxEventLength)
		events = append(events, event)
	}
	if s := after.Snapshot; s.ID != before.Snapshot.ID || s.State != before.Snapshot.State {
		add("Snapshot"+string(s.State), strings.TrimSpace(fmt.Sprint(s.Reason, " snapshot ", s.Location)), s.Message)
	}
	if c := after.Control; c.State != before.Control.State {
		add("Control"+string(c.State), c.Reason.control(), c.Message)
	} else if after.Intent.Control.Failures > before.Intent.Control.Failures {
		add("ControlRetrying", c.Reason.control(), c.Message)
	}
	subject := fmt.Sprint("revision ", max(after.Next, after.Current))
	switch {
	case after.Failure != "":
		if before.Failure == "" {
			add("UpdateFailed", subject, after.Failure)
		}
	case after.State == NoUpdate:
	case after.State != before.State || after.Next != before.Next || before.Failure != "":
		add("Update"+string(after.State), subject, "")
	}
	return events
}

// control names the control that has the reason.
func (r Reason) control() string {
	if r == ReasonUser {
		return "snapshot request"
	}
	return "cancel request"
}

// cut makes text valid UTF-8 of at most limit characters.
func cut(text string, limit int) string {
	runes := []rune(text[:min(len(text), 4*(limit+1))])
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	return string(runes)
}
