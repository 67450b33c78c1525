package document

import (
	"strings"
	"time"
)

// ParseTime reads an RFC 3339 time, and returns it in UTC. As that standard
// allows, it may be in lower case, and have a space in place of its T.
func ParseTime(text string) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	return t.UTC(), err
}
