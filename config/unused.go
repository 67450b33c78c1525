package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// unusedLabel is one that nothing names, and that is not plainly meant as a label.
// It may be a runtime's window, freeze or zone, which would then be lost.
type unusedLabel struct {
	heading string
	// meant is "window" or "freeze" if the heading has such a word.
	meant     string
	namesZone bool
	// judged holds values that need not be looked at again.
	judged map[string]bool

	// The runtime and value that show the mistake best so far.
	doubt          doubt
	runtime, value string
}

// doubt is what is wrong with an unused label. A later one is worse.
type doubt uint8

const (
	noDoubt doubt = iota
	zoneDoubt
	headingDoubt // only the heading speaks of windows
	valueDoubt   // a value looks like a window
	bothDoubt
)

// maxJudged is how many different values settle that a column with an ordinary
// heading holds no windows. The names of a million runtimes need not all be parsed.
const maxJudged = 2000

func (r *review) unusedLabels() {
	used := map[string]bool{}
	for _, key := range r.Policy.LabelKeys() {
		used[label.Key(key)] = true
	}
	for _, use := range keysOf(r.Spec) {
		used[label.Key(use.key)] = true
	}
	unused := map[string]*unusedLabel{}
	for key, heading := range r.Inventory.headings {
		if !used[label.Key(key)] {
			unused[key] = newUnusedLabel(heading)
		}
	}
	for i := 0; i < len(r.Inventory.Fleet) && len(unused) > 0; i++ {
		runtime := &r.Inventory.Fleet[i]
		for key, value := range runtime.Labels {
			if u := unused[key]; u != nil {
				u.judge(runtime, value)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unused)) {
		r.reportUnused(unused[key])
	}
	for _, heading := range r.Inventory.passedOver {
		if u := newUnusedLabel(heading); u.meant != "" {
			r.warnf(r.placeOf(heading), "is passed over; if it is the runtime's %s, give %s", u.meant, fieldFlag(u.meant, heading))
		}
	}
}

func (r *review) placeOf(heading string) string {
	return r.Inventory.File + ": " + document.KeyPlace("", heading)
}

func (r *review) reportUnused(u *unusedLabel) {
	place := r.placeOf(u.heading)
	example := "the runtime " + document.Quote(u.runtime) + " has " + document.Quote(u.value)
	asLabel := "if it is a label, name it " + document.Quote(labelPrefix+u.heading)
	switch u.doubt {
	case zoneDoubt:
		r.warnf(place, "is only a label, and %s beside a window that names no zone: if that is the window's zone, give %s; %s",
			example, fieldFlag("zone", u.heading), asLabel)
	case headingDoubt, valueDoubt:
		r.warnf(place, "is only a label, which nothing uses, and %s: %s; %s", example, u.waysToUse(), asLabel)
	case bothDoubt:
		r.add(window.SeverityError, place, "would be only a label, and so be ignored, but %s: %s; %s", example, u.waysToUse(), asLabel)
	}
}

func (u *unusedLabel) waysToUse() string {
	if u.meant == "" {
		return "if it is the runtime's window or freeze, give " + fieldFlag("window", u.heading) + " or " + fieldFlag("freeze", u.heading)
	}
	return "if it is the runtime's " + u.meant + ", name it " + document.Quote(u.meant) + " or give " + fieldFlag(u.meant, u.heading)
}

// windowWords leaves out "windows", which is more often the operating system.
var windowWords = map[string]string{"window": "window", "freeze": "freeze", "freezes": "freeze", "blackout": "freeze", "blackouts": "freeze"}

func newUnusedLabel(heading string) *unusedLabel {
	words := wordsOf(heading)
	u := &unusedLabel{heading: heading, judged: map[string]bool{}}
	u.namesZone = slices.Contains([]string{"zone", "timezone", "tz"}, strings.Join(words, ""))
	for _, word := range words {
		// In "freeze window", the window is that of a freeze.
		if meant := windowWords[word]; meant != "" && u.meant != "freeze" {
			u.meant = meant
		}
	}
	return u
}

// wordStart finds where a word of camel case begins: in "maintenanceWindow" and in "DBWindow".
var wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})`)

func wordsOf(heading string) []string {
	spaced := wordStart.ReplaceAllString(heading, "$1$3 $2$4")
	return strings.FieldsFunc(strings.ToLower(spaced), func(r rune) bool { return !unicode.IsLetter(r) })
}

// judge looks at one runtime's value, and keeps it if it is the worst so far.
func (u *unusedLabel) judge(runtime *orchestration.Runtime, value string) {
	if u.doubt == bothDoubt || u.judged[value] {
		return
	}
	var found doubt
	if u.namesZone && isZone(value) {
		// The same value may be harmless on one runtime, and not on the next.
		if u.doubt == noDoubt && slices.ContainsFunc(runtime.Windows, lacksZone) {
			found = zoneDoubt
		}
	} else {
		found = u.doubtOf(value)
		if len(u.judged) < maxJudged {
			u.judged[value] = true
		}
	}
	if found > u.doubt {
		u.doubt, u.runtime, u.value = found, runtime.ID, value
	}
}

func (u *unusedLabel) doubtOf(value string) doubt {
	switch {
	case u.meant != "" && holdsTime(value):
		return bothDoubt
	case u.meant != "":
		return headingDoubt
	case len(u.judged) == maxJudged:
		return noDoubt
	case readsAsWindows(value) || windowEnding.MatchString(u.heading) && holdsTime(value):
		return valueDoubt
	}
	return noDoubt
}

// windowEnding is the end of "Maintenance Windows" or of "codefreeze".
var windowEnding = regexp.MustCompile(`(?i)(window|freeze|blackout)s?$`)

// informalZone is a zone as people write it and windows do not: "CET", "Eastern Time".
var informalZone = regexp.MustCompile(`^[A-Z]{1,4}T$| Time$`)

var zoneless = window.MustParse("daily")

func isZone(value string) bool {
	_, err := zoneless.In(value)
	return err == nil || informalZone.MatchString(value)
}

func lacksZone(w window.Window) bool {
	inUTC, _ := w.In("UTC")
	return inUTC != w
}

const (
	monthPattern        = `(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)`
	twoLetterDayPattern = `(mo|tu|we|th|fr|sa|su)`
	clockPattern        = `([01]\d|2[0-4])[0-5]\d`
)

// timeWords finds a time of day, a weekday or a date, also in forms that no window has.
var timeWords = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`(^|\D)\d\d?(:|h)[0-5]\d`,                                          // 22:00, 22h00
	`\b\d\d? ?([ap]\.?m|uhr)\b|noon|midnight`,                          // 10pm
	`\b\d\d?\.[0-5]\d ?[-–] ?\d\d?\.[0-5]\d\b`,                         // 22.00-04.00
	`\b` + clockPattern + `(\d\d[z+-]| ?[-–] ?` + clockPattern + `\b)`, // 220000+0100, 2200-0400
	`(^|\PL)(` + weekdayPattern + `)(\PL|$)`,
	`\b` + twoLetterDayPattern + ` ?[-–,] ?` + twoLetterDayPattern + `\b|byday=`,
	`[\d*?] [\d*?]\S* \S*[\d*?]\S* \S*[\d*?]\S* \S`,                     // a cron line
	`\b\d{4}[-./]\d\d?[-./]\d\d?|\b20\d\d[01]\d[0-3]\d(\b|t)`,           // 2027-12-20, 20271220
	`\b\d\d?([-./]\d\d?[-./]\d{4}\b|/\d\d?/\d\d\b|\.\d\d?\.(\s|-|–|$))`, // 20.12.2027, 12/20/27, 20.12.
	`\b` + monthPattern + `\.?[ -]?\d\d?(\D|$)|\b\d\d?(st|nd|rd|th|\.)?[ -]?` + monthPattern + `\b`,
}, "|"))

func holdsTime(value string) bool { return timeWords.MatchString(value) }

// timesOrRange finds, in a window's canonical text, its times or a range of dates.
var timesOrRange = regexp.MustCompile(`\d\d:\d\d(-| for )|\d\.\.|^cron `)

// readsAsWindows reports whether a value is windows with times, or ranges of
// dates. The last word is allowed to be wrong, as it may be a zone such as "ET".
func readsAsWindows(value string) bool {
	for _, text := range []string{value, value[:max(strings.LastIndexByte(value, ' '), 0)]} {
		parsed := parseWindows(text)
		if slices.ContainsFunc(parsed.windows, func(w window.Window) bool { return timesOrRange.MatchString(w.String()) }) {
			return true
		}
	}
	return false
}
