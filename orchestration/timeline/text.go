package timeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/document"
)

// name and message prepare a user's text. The template escapes it.
func name(text string) string    { return clip(text, longestName) }
func message(text string) string { return clip(text, longestMessage) }

// clip makes one line of a text, and cuts out its middle if it would take more
// than limit bytes of the page. Names and errors often differ only at the end.
func clip(text string, limit int) string {
	runes := []rune(text)
	for i, r := range runes {
		switch {
		case unicode.IsSpace(r):
			runes[i] = ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r): // could disguise the words around it
			runes[i] = utf8.RuneError
		}
	}
	if fitting(runes, limit) == len(runes) {
		return string(runes)
	}
	head := string(runes[:fitting(runes, limit*2/3)])
	slices.Reverse(runes)
	tail := runes[:fitting(runes, limit/3)]
	slices.Reverse(tail)
	return head + "…" + string(tail)
}

// fitting counts the first runes that fit in limit bytes once escaped.
func fitting(runes []rune, limit int) int {
	for i, r := range runes {
		if strings.ContainsRune(`"'&+<>`, r) {
			limit -= len("&#34;")
		} else {
			limit -= utf8.RuneLen(r)
		}
		if limit < 0 {
			return i
		}
	}
	return len(runes)
}

// join separates the parts that are not empty.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " · ")
}

func number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func duration(d time.Duration) string { return document.FormatDuration(d) }

// roughly gives the time between two instants in its largest unit or two.
func roughly(from, to time.Time) string {
	minutes := int((to.Unix() - from.Unix()) / 60)
	switch days, hours := minutes/(24*60), minutes/60%24; {
	case minutes == 0:
		return "under a minute"
	case days >= 3*365:
		return "about " + count((days+183)*100/36525, "year")
	case days >= 14 || days > 0 && hours == 0:
		return count(days, "day")
	case days > 0:
		return count(days, "day") + " " + count(hours, "hour")
	case hours == 0:
		return count(minutes, "minute")
	case minutes%60 == 0:
		return count(hours, "hour")
	default:
		return fmt.Sprintf("%s %s", count(hours, "hour"), count(minutes%60, "minute"))
	}
}

const (
	dateLayout  = "Mon 2 Jan 2006, 15:04"
	briefLayout = "Mon 2 Jan, 15:04"
)

// date gives a time in the page's zone, or nothing if it is zero.
func (c *course) date(t time.Time) string { return format(t, c.zone, dateLayout) }

// brief leaves the year out, unless it could be mistaken.
func (c *course) brief(t time.Time) string {
	if t.Sub(c.now).Abs() > 180*24*time.Hour {
		return format(t, c.zone, "2 Jan 2006, 15:04")
	}
	return format(t, c.zone, briefLayout)
}

func format(t time.Time, zone *time.Location, layout string) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format(layout)
}
