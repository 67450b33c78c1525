package window

import (
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/rrule"
)

// rule reads what follows "rrule".
func (s *scanner) rule() days {
	s.accept(":")
	text := s.field()
	// People put a space after a ";" or a ",".
	for s.atRulePart() && strings.HasSuffix(text, ";") || s.atRuleValue() && strings.HasSuffix(text, ",") {
		text += s.field()
	}
	rule, err := rrule.Parse(strings.TrimSuffix(text, ","))
	if err != nil {
		s.fail(err)
		return daily
	}
	return byRule(rule)
}

func (s *scanner) atRulePart() bool {
	ahead := *s
	return ahead.takeWord() != "" && ahead.looksLike("=")
}

func (s *scanner) atRuleValue() bool {
	return s.rest != "" && s.clockAhead() == nil && len(s.word()) <= len("MO")
}

// bareRule reads a rule before which "RRULE:" may be left out.
func (s *scanner) bareRule() days {
	s.accept("rrule")
	return s.rule()
}

func (s *scanner) atEveryDay() bool {
	ahead := *s
	return ahead.accept("every day")
}

// every reads "every 2 weeks", or other days with "every" before them.
func (s *scanner) every() days {
	s.accept("every")
	switch n := s.ordinalAhead(); {
	case n >= 2 && !s.atUnambiguousOrdinal():
		nth := ordinalNames[n][0]
		s.failf(`"every %s" could count in each month or count weeks: write "%[1]s Sun of the month", or "every %d weeks from 2027-01-10"`, nth, n)
	case n >= 0:
		return s.monthly()
	case s.word() == "other":
		s.failf(`"every other" does not say which: write "every 2 weeks from 2027-01-10"`)
	case s.looksLike("9") || s.word() == "week":
		return s.interval()
	case monthNames.find(s.word()) >= 0:
		return s.yearly()
	}
	return weekly(s.weekdays())
}

// atUnambiguousOrdinal reports whether an ordinal such as "2nd" is one of several,
// or its weekday is followed by "of".
func (s *scanner) atUnambiguousOrdinal() bool {
	ahead := *s
	ahead.accept(ordinalNames[s.ordinalAhead()]...)
	return ahead.acceptAnd() || ahead.takeWord() != "" && ahead.accept("of")
}

// interval reads "2 weeks", "3 days" or "week".
func (s *scanner) interval() days {
	text := s.rest
	n := 1
	if s.looksLike("9") {
		n = s.number()
	}
	switch {
	case n >= 1 && s.accept("weeks", "week"):
		return byRule(rrule.Every(n, rrule.Weekly))
	case n >= 1 && s.accept("days", "day"):
		return byRule(rrule.Every(n, rrule.Daily))
	}
	s.failf(`want 1 to %d weeks or days after "every", as in "every 2 weeks from 2027-01-10", not %s`, maxEvery, document.Quote(text))
	return daily
}

// maxEvery is the most that the three digits after "every" can say.
const maxEvery = 999
