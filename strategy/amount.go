package strategy

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Amount is a number of items, as a count or as a percentage. The zero Amount
// is not set, which differs from Count(0). Amounts can be compared with ==.
type Amount struct {
	n    int
	unit unit
}

type unit uint8

const (
	unset unit = iota
	count
	percent
)

// Count returns the amount of exactly n items.
func Count(n int) Amount { return Amount{n, count} }

// Percent returns the amount of n in a hundred items.
func Percent(n int) Amount { return Amount{n, percent} }

// ParseAmount reads a whole number such as "10", or a whole percentage such as
// "5%". Whether it is in range is for [Config.Validate] to say.
func ParseAmount(text string) (Amount, error) {
	digits, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return Amount{}, fmt.Errorf("%.40q is too large", text)
	case err != nil:
		return Amount{}, fmt.Errorf("%.40q is not a whole number such as 10 or a whole percentage such as 5%%", text)
	case isPercent:
		return Percent(n), nil
	}
	return Count(n), nil
}

// IsZero reports whether the amount is not set.
func (a Amount) IsZero() bool { return a.unit == unset }

// String returns the form that [ParseAmount] reads, or "" if a is not set.
func (a Amount) String() string {
	switch a.unit {
	case count:
		return strconv.Itoa(a.n)
	case percent:
		return strconv.Itoa(a.n) + "%"
	}
	return ""
}

// MarshalText writes what [Amount.String] returns.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what [ParseAmount] does, and empty text as not set.
func (a *Amount) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*a = Amount{}
		return nil
	}
	parsed, err := ParseAmount(string(text))
	if err == nil {
		*a = parsed
	}
	return err
}

// MarshalJSON writes a count as a number, a percentage as a string, and an
// amount that is not set as null.
func (a Amount) MarshalJSON() ([]byte, error) {
	switch a.unit {
	case count:
		return a.MarshalText()
	case percent:
		return json.Marshal(a.String())
	}
	return []byte("null"), nil
}

// UnmarshalJSON reads a number or a string. Null changes nothing.
func (a *Amount) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == "null" {
		return nil
	}
	if strings.HasPrefix(text, `"`) {
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
	}
	parsed, err := ParseAmount(text)
	if err == nil {
		*a = parsed
	}
	return err
}

// of returns how many of total items the amount is, rounded down.
func (a Amount) of(total int) int {
	if a.unit == percent {
		return total * a.n / 100
	}
	return a.n
}

// room is the amount as a capacity, which is at least 1.
func (a Amount) room(total int) int { return max(1, a.of(total)) }

// quorum is the amount as a threshold: rounded up, and within reach of total.
func (a Amount) quorum(total int) int {
	if a.unit == percent {
		return (total*a.n + 99) / 100
	}
	return min(a.n, total)
}
