package window

import (
	"encoding/json"
	"fmt"
	"time"
)

// Span is a stretch of time that includes its begin and not its end. Both are in
// UTC. A zero bound is absent: the span is open for as far as the search looks.
type Span struct {
	Begin, End time.Time
}

// Contains reports whether t is in the span.
func (s Span) Contains(t time.Time) bool {
	return (s.Begin.IsZero() || !t.Before(s.Begin)) && (s.End.IsZero() || t.Before(s.End))
}

// String gives the bounds in RFC 3339, joined by "..". An absent one is left out.
func (s Span) String() string {
	format := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(time.RFC3339Nano)
	}
	return format(s.Begin) + ".." + format(s.End)
}

type spanJSON struct {
	Begin *time.Time `json:"begin"`
	End   *time.Time `json:"end"`
}

// MarshalJSON writes {"begin": T, "end": T}, with null for an absent bound.
func (s Span) MarshalJSON() ([]byte, error) {
	// Every started operation stores a span, and a nested json.Marshal would take twice as long.
	data := make([]byte, 0, 96)
	data, err := appendBound(append(data, `{"begin":`...), s.Begin)
	if err != nil {
		return nil, err
	}
	data, err = appendBound(append(data, `,"end":`...), s.End)
	if err != nil {
		return nil, err
	}
	return append(data, '}'), nil
}

func appendBound(data []byte, t time.Time) ([]byte, error) {
	if t.IsZero() {
		return append(data, "null"...), nil
	}
	data, err := t.UTC().AppendText(append(data, '"'))
	return append(data, '"'), err
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Span) UnmarshalJSON(data []byte) error {
	var read Span
	if err := json.Unmarshal(data, &spanJSON{&read.Begin, &read.End}); err != nil {
		return fmt.Errorf("reading a span: %w", err)
	}
	*s = Span{read.Begin.UTC(), read.End.UTC()}
	return nil
}
