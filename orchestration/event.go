package orchestration

import (
	"time"
)

// Event is one thing that happened, committed with the change that it tells of.
type Event struct {
	// Number counts an orchestration's events from 1, with no gap. It is the
	// cursor for [Manager.Events].
	Number int64     `json:"number"`
	Time   time.Time `json:"time"`
	Type   EventType `json:"type"`
	// Runtime and Operation are the IDs that an [OperationEvent] is about.
	Runtime   string `json:"runtime,omitempty"`
	Operation string `json:"operation,omitempty"`
	// State is the operation's or the orchestration's, after the event.
	State   State  `json:"state,omitempty"`
	Message string `json:"message,omitempty"`
	// By and Reason say who asked for a control and why, if they were given.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// EventType says what an event is about.
type EventType string

// The types of event. Later releases may add others.
const (
	OrchestrationEvent EventType = "orchestration" // it changed state
	OperationEvent     EventType = "operation"     // one changed state, or is to be called again after a fault
	ControlEvent       EventType = "control"       // somebody submitted or steered it
	WaveEvent          EventType = "wave"          // one opened or passed
	InfoEvent          EventType = "info"          // operations were created, notices delivered, the policy changed
	WarningEvent       EventType = "warning"       // something failed and is tried again, an owner died, or a selector looks mistaken
)
