package window

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
)

func (s *scanner) atInstant() bool { return s.looksLike("9999-99-99T") || s.looksLike("9999-99-99t") }

var instantsSeparator = regexp.MustCompile(` ?\.\. ?| ?- ?(\d{4}-)`)

func (s *scanner) instants() definition {
	at := instantsSeparator.FindStringSubmatchIndex(s.rest)
	if at == nil {
		s.failf(`want two instants joined by "..", not %s`, document.Quote(s.rest))
		return definition{}
	}
	if at[2] >= 0 {
		at[1] = at[2]
	}
	text := s.take(len(s.rest))
	begin, err := parseInstant(text[:at[0]])
	s.fail(err)
	end, err := parseInstant(text[at[1]:])
	s.fail(err)
	d, err := between(begin, end)
	s.fail(err)
	return d
}

func parseInstant(text string) (micros, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return instantUp(t), nil
		}
	}
	return 0, fmt.Errorf("%s is not an instant with its offset, such as 2026-10-10T20:00:00Z", document.Quote(text))
}

func between(begin, end micros) (definition, error) {
	switch {
	case end == begin:
		return definition{}, errors.New("the window ends as it begins, so it is never open")
	case end < begin:
		return definition{}, fmt.Errorf("the window ends (%s) before it begins (%s)",
			end.time().Format(time.RFC3339), begin.time().Format(time.RFC3339))
	case begin.time().Year() < 0 || end.time().Year() > 9999:
		return definition{}, errors.New("the window must lie within the years 0000 to 9999 in UTC")
	}
	return definition{form: instantsForm, times: interval{begin, end}}, nil
}

// atLocalInstants reports whether the text goes on like "2027-12-23 18:00..".
func (s *scanner) atLocalInstants() bool {
	if !s.looksLike("9999-99-99 ") {
		return false
	}
	ahead := *s
	ahead.localInstant()
	return ahead.accept("..") || ahead.accept("-", "to", "until") && ahead.looksLike("9999-")
}

// localInstants reads "2027-12-23 18:00..2028-01-03 08:00 [zone]".
func (s *scanner) localInstants() definition {
	begin := s.localInstant()
	s.accept("..", "-", "to", "until")
	end := s.localInstant()
	d, err := betweenReadings(begin, end)
	s.fail(err)
	d.zone = s.zone()
	return d
}

// localInstant reads a date and a time as a reading of the wall clock.
func (s *scanner) localInstant() micros { return s.date().midnight() + s.clock().at }

// betweenReadings returns the window from one reading of the wall clock to another.
func betweenReadings(begin, end micros) (definition, error) {
	switch {
	case end <= begin:
		return definition{}, errors.New("the window must end after it begins")
	case end-begin > maxLength:
		return definition{}, errors.New("the window is longer than the limit of 36500d")
	case end.time().Year() > 9999:
		return definition{}, errors.New("the window must end within the year 9999")
	}
	on := begin.date()
	return definition{
		form:  daysForm,
		days:  days{kind: datedDays, from: on, to: on},
		times: interval{begin - on.midnight(), end - on.midnight()},
	}, nil
}
