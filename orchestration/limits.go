package orchestration

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxRuntimes    = 2_000_000
	maxWaves       = 1000
	maxOwnWindows  = 10_000
	maxNameSize    = 255
	maxMapSize     = 64 << 10
	maxSavedSize   = 64 << 10
	maxMessageSize = 4 << 10
	maxSpecSize    = 16 << 20
)

// checkName checks an ID or a key. Control characters are refused because one
// of them joins the parts of the store's keys.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > maxNameSize:
		return fmt.Errorf("%.20q… has %d bytes, and the limit is %d", name, len(name), maxNameSize)
	case !utf8.ValidString(name):
		return fmt.Errorf("%q is not valid UTF-8", name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%q has a control character", name)
	}
	return nil
}

// checkStrings checks labels or parameters. Of several faults it reports the
// one with the lowest key, so that the message does not vary.
func checkStrings(m map[string]string) error {
	var first error
	var firstKey string
	size := 0
	for key, value := range m {
		size += len(key) + len(value)
		err := checkName(key)
		if err != nil {
			err = fmt.Errorf("a key %w", err)
		} else if !utf8.ValidString(value) {
			err = fmt.Errorf("the value of %q is not valid UTF-8", key)
		}
		if err != nil && (first == nil || key < firstKey) {
			first, firstKey = err, key
		}
	}
	if size > maxMapSize {
		return fmt.Errorf("%d bytes in all, and the limit is 64 KiB", size)
	}
	return first
}

func checkRuntime(r Runtime) error {
	if err := checkName(r.ID); err != nil {
		return fmt.Errorf("a runtime's ID %w", err)
	}
	if err := checkStrings(r.Labels); err != nil {
		return fmt.Errorf("the labels of runtime %q: %w", r.ID, err)
	}
	if n := len(r.Windows) + len(r.Freezes); n > maxOwnWindows {
		return fmt.Errorf("runtime %q has %d windows and freezes, and the limit is %d", r.ID, n, maxOwnWindows)
	}
	if err := r.Validate(); err != nil {
		return fmt.Errorf("runtime %q: %w", r.ID, err)
	}
	return nil
}

func checkTime(t time.Time) error {
	if year := t.UTC().Year(); year < 1 || year > 9000 {
		return fmt.Errorf("the year %d is out of range", year)
	}
	return nil
}

func notNegative[T int | time.Duration](v T) error {
	if v < 0 {
		return fmt.Errorf("%v is negative", v)
	}
	return nil
}

// clip makes any text fit to store: valid UTF-8 without NUL, of at most 4 KiB.
func clip(text string) string {
	text = text[:min(len(text), maxMessageSize+utf8.UTFMax)]
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	if len(text) <= maxMessageSize {
		return text
	}
	end := maxMessageSize
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
