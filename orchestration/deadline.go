package orchestration

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/record"
)

// Deadline has each operation start in its runtime's window if it can, and
// otherwise at a given time. The zero Deadline is none.
//
// An operation is forced if it starts when its schedule without the deadline
// would not have let it. Waves, approvals, pauses, limits, guards, the order and
// the notice period hold for a forced operation as for any other.
type Deadline struct {
	// At is when forcing begins. From then on every runtime's window is open.
	At time.Time
	// IgnoreFreezes says which freezes no longer hold from then on. By default all still do.
	IgnoreFreezes FreezeScope

	_ [0]func() // Not comparable, so that a later release may add a slice or a map.
}

// FreezeScope is the freezes that a [Deadline] ends.
type FreezeScope string

// The scopes.
const (
	OwnFreezes FreezeScope = "own" // each runtime's own, but not the policy's
	AllFreezes FreezeScope = "all"
)

// IsZero reports whether there is no deadline.
func (d Deadline) IsZero() bool { return d.At.IsZero() && d.IgnoreFreezes == "" }

// MarshalJSON writes the time alone, unless the deadline ends freezes too.
func (d Deadline) MarshalJSON() ([]byte, error) {
	if d.IgnoreFreezes == "" {
		return json.Marshal(d.At.UTC())
	}
	return json.Marshal(struct {
		At            time.Time   `json:"at"`
		IgnoreFreezes FreezeScope `json:"ignoreFreezes"`
	}{d.At.UTC(), d.IgnoreFreezes})
}

// UnmarshalJSON reads a deadline as strictly as [Spec.UnmarshalJSON] does.
func (d *Deadline) UnmarshalJSON(data []byte) error { return decodeInto(d, data, readDeadline) }

func readDeadline(v document.Value) Deadline {
	if v.Kind() != document.Map {
		return Deadline{At: readDeadlineTime(v)}
	}
	o := v.Object("at", "ignoreFreezes")
	if !o.Get("at").Written() {
		o.Get("at").Failf("is missing; it is the time at which forcing begins")
	}
	return Deadline{
		At:            readDeadlineTime(notNull(o.Get("at"))),
		IgnoreFreezes: FreezeScope(notNull(o.Get("ignoreFreezes")).Word(string(OwnFreezes), string(AllFreezes))),
	}
}

// readDeadlineTime refuses Go's zero time, which a program writes for a time that
// it forgot to set, and which would pass for no deadline.
func readDeadlineTime(v document.Value) time.Time {
	faults := v.Faults()
	at := v.Time()
	if v.Present() && at.IsZero() && v.Faults() == faults {
		v.Failf("is the zero time; give a real one, or leave the deadline out")
	}
	return at
}

func (d Deadline) validate(f *faults) {
	f.check("deadline", checkTime(d.At))
	switch {
	case d.IgnoreFreezes == "":
	case d.IgnoreFreezes != OwnFreezes && d.IgnoreFreezes != AllFreezes:
		f.check("deadline.ignoreFreezes", fmt.Errorf("must be own or all, not %q", record.Clip(string(d.IgnoreFreezes))))
	case d.At.IsZero():
		f.check("deadline.at", errors.New("is missing; it is the time at which forcing begins"))
	}
}
