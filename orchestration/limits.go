package orchestration

import (
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/record"
)

const (
	maxRuntimes   = 2_000_000
	maxWaves      = 1000
	maxOwnWindows = 10_000
	maxMapSize    = 64 << 10
	maxSavedSize  = 64 << 10
	maxSpecSize   = 16 << 20
)

// checkStrings checks labels or parameters. Of several faults it reports the
// one with the lowest key, so that the message does not vary.
func checkStrings(m map[string]string) error {
	var first error
	var firstKey string
	size := 0
	for key, value := range m {
		size += len(key) + len(value)
		err := record.CheckName(key)
		if err != nil {
			err = fmt.Errorf("a key %w", err)
		} else if !utf8.ValidString(value) {
			err = fmt.Errorf("the value of %q is not valid UTF-8", key)
		}
		if err != nil && (first == nil || key < firstKey) {
			first = err
			firstKey = key
		}
	}
	if size > maxMapSize {
		return fmt.Errorf("%d bytes in all, and the limit is 64 KiB", size)
	}
	return first
}

func checkRuntime(r Runtime) error {
	if err := record.CheckName(r.ID); err != nil {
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

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
