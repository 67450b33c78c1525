package window

import (
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/drydock/drydock/internal/document"
)

// LintOptions turns on more of [Policy.Lint]'s checks.
type LintOptions struct {
	// Need is how long an operation takes. Shorter windows are warned of.
	Need time.Duration
	// Fleet, if it is not empty, is checked for rules that match none of it, label
	// keys that none of it has, runtimes that get no window, and guards that let a
	// whole group be down.
	Fleet []Runtime
}

// Lint returns warnings of what the policy's author probably did not mean, as
// judged at the given time: first of the policy itself, and then of the fleet.
// Errors come from [ParsePolicy]. It warns of:
//
//   - a rule that an earlier one always shadows, as far as their patterns are
//     alternatives of plain text;
//   - a look-alike or invisible character in a pattern, and a pattern that YAML
//     turned into nothing;
//   - a cron line that restricts both the day of the month and the weekday, since
//     cron takes either;
//   - a cron line of five fields with "?" and a numbered weekday, since AWS and
//     Quartz count from Sunday as 1;
//   - dates or a recurrence rule wholly in the past, and a date in "except" on
//     which the window would not begin anyway;
//   - a window that a clock change removes, or that is shorter than the need;
//   - a "down" with no guards.
//
// Given a fleet, it also warns of rules that match no runtime, label keys that no
// runtime has, runtimes with no window, a guard that covers no runtime, and a
// group of several runtimes whose maxDown is all of it.
func (p *Policy) Lint(at time.Time, opts LintOptions) Problems {
	if p == nil {
		return nil
	}
	l := linter{Policy: p, LintOptions: opts, at: at, clocks: map[*zone]*wallClock{}}
	l.windows(p.deny)
	var earlier shadowIndex
	for i := range p.rules {
		r := &p.rules[i]
		if r.grant != nil {
			l.shadowed(r, earlier.find(r))
			earlier.add(r)
		}
		for _, c := range r.match {
			l.lookAlikes(c)
		}
		l.grant(r.grant)
		l.windows(r.deny)
	}
	l.grant(p.fallback)
	l.guardPatterns()
	for _, place := range p.blankPatterns {
		l.warnf(place, `the pattern is missing, so every runtime fits it: YAML takes null, NULL, ~ and all after # for nothing, unless they are in quotes`)
	}
	for _, c := range p.calendars {
		l.runsOut(c)
	}
	if len(opts.Fleet) > 0 {
		keys := keysOf(opts.Fleet)
		l.unmatched(keys)
		l.stranded()
		l.guardsOverFleet(keys)
	}
	return l.problems
}

type linter struct {
	*Policy
	LintOptions
	at       time.Time
	clocks   map[*zone]*wallClock // for the next ten years
	problems Problems
}

func (l *linter) warnf(place, format string, args ...any) {
	l.problems = append(l.problems, Problem{Severity: SeverityWarning, Place: place, Message: fmt.Sprintf(format, args...)})
}

func (l *linter) shadowed(r, by *rule) {
	if by == nil {
		return
	}
	name, rest := by.place, ""
	if by.name != "" {
		name = fmt.Sprintf("%s (%q)", by.place, by.name)
	}
	if len(r.deny) > 0 {
		rest = " (its freezes still hold)"
	}
	l.warnf(r.place, "the rule is shadowed: %s comes first and matches every runtime that it does, so its windows never apply%s", name, rest)
}

// resemblances gives characters that are easily taken for an ASCII one.
var resemblances = map[rune]string{
	'|': "│┃¦ǀ∣❘⏐┆┊ￜ￨", '-': "‐‑‒–—―−", '*': "∗⁎✱", '^': "ˆ∧", '.': "․·", '"': "“”", '\'': "‘’", '/': "⁄∕",
	'a': "а", 'c': "с", 'e': "е", 'i': "і", 'o': "оο", 'p': "р", 's': "ѕ", 'x': "х", 'y': "у",
	'A': "АΑ", 'B': "ВΒ", 'C': "С", 'E': "ЕΕ", 'H': "НΗ", 'K': "КΚ", 'M': "МΜ", 'O': "ОΟ", 'P': "РΡ", 'T': "ТΤ", 'X': "ХΧ",
}

func resembles(r rune) (rune, bool) {
	switch {
	case r <= unicode.MaxASCII:
		return 0, false
	case '！' <= r && r <= '～': // the full-width forms
		return r - '！' + '!', true
	case unicode.IsSpace(r):
		return ' ', true
	}
	for ascii, others := range resemblances {
		if strings.ContainsRune(others, r) {
			return ascii, true
		}
	}
	return 0, false
}

func (l *linter) lookAlikes(c condition) {
	text := []rune(c.pattern.text)
	latin := func(i int) bool { return 0 <= i && i < len(text) && unicode.Is(unicode.Latin, text[i]) }
	for i, r := range text {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			l.warnf(c.place, "the pattern has the invisible character %U", r)
			return
		}
		// A Cyrillic or Greek letter is suspect only in a Latin word.
		if ascii, ok := resembles(r); ok && (!unicode.IsLetter(ascii) || latin(i-1) || latin(i+1)) {
			l.warnf(c.place, "the pattern has %q (%U), which only looks like %q", string(r), r, string(ascii))
			return
		}
	}
}

// windows checks what matters to allowed windows and freezes alike.
func (l *linter) windows(list []placed) {
	for _, w := range list {
		d := w.in(l.home()).definition()
		if d.form == cronForm && d.days.numbers != 0 && (d.days.weekdays != 0 || d.days.nths != 0) {
			l.warnf(w.place, `%q restricts both the day of the month and the weekday, and cron takes a day that fits either: for one that fits both, write days such as "1st Mon"`, w)
		}
		if d.form == cronForm && d.cron.mayCountFromOne() {
			l.warnf(w.place, `%q takes 0 for Sunday, but its "?" is from AWS or Quartz, which take 1 for Sunday: write weekdays by name, as in TUE#2`, w)
		}
		if w.event {
			continue // A calendar keeps its past.
		}
		if d.over(instant(l.at)) {
			l.warnf(w.place, "%q is wholly in the past", w)
		}
		if idle, ok := d.days.idleException(); ok {
			l.warnf(w.place, "%q would not begin on %s anyway: \"except\" takes the dates on which a window begins", w, idle)
		}
	}
}

// over reports whether the window, which must have its zone, is never open from now on.
func (d *definition) over(now micros) bool {
	if d.form == instantsForm {
		return d.times.end <= now
	}
	if d.form != daysForm || !d.days.ends() {
		return false
	}
	// No zone is a day away from UTC, and an end in a second zone is within days of its begin.
	if d.days.to.midnight()+d.times.end+3*day < now {
		return true
	}
	if _, ok := d.days.firstYearFrom(now.date() + 2); ok {
		return false
	}
	return len(newUnion([]Window{d.window()}, utc, false).within(interval{now, now + week})) == 0
}

func (l *linter) grant(g *grant) {
	if g == nil {
		return
	}
	l.windows(g.allow)
	together := sync.OnceValue(func() *Schedule { return newSchedule("", nil, newUnion(unplaced(g.allow), l.home(), false)) })
	for _, w := range g.allow {
		d := w.in(l.home()).definition()
		if day, ok := l.removed(d); ok {
			l.warnf(w.place, `%q does not occur on %s, when the clocks in %s skip it: write "for" and a length to keep it`, w, day, d.zone.name)
		}
		if size, ok := l.tooShort(d, together); ok {
			l.warnf(w.place, "%q lasts %s, which is shorter than the %s needed", w, document.FormatDuration(size), document.FormatDuration(l.Need))
		}
	}
}

// removed returns the first day in the next ten years on which the clocks skip
// the whole window.
func (l *linter) removed(d definition) (date, bool) {
	if d.form != daysForm || d.elapsed || d.endZone != nil {
		return 0, false
	}
	now := instant(l.at)
	clock := l.clocks[d.zone]
	if clock == nil {
		clock = new(wallClock)
		clock.set(d.zone, interval{now, now + horizon})
		l.clocks[d.zone] = clock
	}
	for i, p := range clock.periods[1:] {
		gap := interval{p.begin + clock.periods[i].offset, p.begin + p.offset}
		for on := gap.begin.date(); on <= gap.end.date() && p.begin >= now; on++ {
			if gap.begin <= on.midnight()+d.times.begin && on.midnight()+d.times.end <= gap.end && d.days.count(on, on) == 1 {
				return on, true
			}
		}
	}
	return 0, false
}

// tooShort returns the length of a window that is shorter than is needed, even
// with the windows beside it that it touches.
func (l *linter) tooShort(d definition, together func() *Schedule) (shortest time.Duration, short bool) {
	if d.form == neverForm || d.endZone == nil && d.times.end-d.times.begin >= length(l.Need) || l.Need <= 0 {
		return 0, false
	}
	alone := NewSchedule([]Window{d.window()}, nil)
	// The first may be unlike the rest, if the clocks change in it.
	for t, i := l.at, 0; i < 2; i++ {
		own, ok := alone.Next(t, 0)
		if !ok {
			break
		}
		if own.Begin.After(t) {
			t = own.Begin
		}
		span, _ := together().Next(t, 0)
		size := span.End.Sub(span.Begin)
		if span.Begin.IsZero() || span.End.IsZero() || size >= l.Need {
			return 0, false
		}
		if t = span.End; !short || size < shortest {
			shortest, short = size, true
		}
	}
	return shortest, short
}
