package document

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// ParseDuration reads a duration as [time.ParseDuration] does, in any letter
// case, and also with a leading count of 24-hour days: "2d", "1d12h", "1.5d".
func ParseDuration(text string) (time.Duration, error) {
	d, ok := parseDuration(strings.ToLower(strings.TrimSpace(text)))
	if !ok {
		return 0, fmt.Errorf("%s is not a duration such as 45m, 2h30m or 7d", Quote(text))
	}
	return d, nil
}

func parseDuration(text string) (time.Duration, bool) {
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	if strings.ContainsAny(count, "hmsnuµμ") || strings.ContainsAny(rest, "+-") || rest == "0" {
		return 0, false
	}
	hours, err := time.ParseDuration(count + "h")
	if err != nil || hours.Abs() > math.MaxInt64/24 {
		return 0, false
	}
	var more time.Duration
	if rest != "" {
		if more, err = time.ParseDuration(rest); err != nil {
			return 0, false
		}
	}
	total := hours.Abs()*24 + more
	if count[0] == '-' {
		return -total, total >= 0
	}
	return total, total >= 0
}

// FormatDuration writes a duration as a person would, such as 45m, 2h, 36h or
// 7d. [ParseDuration] reads it back exactly.
func FormatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	if d.Abs() >= 2*day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return strings.Replace(text, "h0m", "h", 1)
}
