package ical

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/rrule"
)

const (
	// maxExceptions is how many dates one window is given to leave out, so that
	// its text stays within the limit. A series with more becomes several windows.
	maxExceptions = 50
	// maxFollowed bounds the time that a calendar's rules take to read, in dates tried.
	maxFollowed = 50_000_000
	// century is how far a rule is followed to find its next occurrence.
	century = 36525
)

// rule is an event's RRULE, with its COUNT or UNTIL turned into a last date.
type rule struct {
	rrule.Rule
	first occurrence
	last  rrule.Date
}

// untilPart is read here, since a calendar may also have it as a floating time.
var untilPart = regexp.MustCompile(`(?i)(?:^|;)UNTIL=([^;]*)`)

func (r *reader) readRule(text string, first occurrence) (result rule, err error) {
	result = rule{first: first, last: rrule.MaxDate}
	if result.Rule, err = rrule.Parse(untilPart.ReplaceAllString(text, "")); err != nil {
		return result, err
	}
	start := first.start.date
	switch untils := untilPart.FindAllStringSubmatch(text, -1); {
	case len(untils) > 1 || len(untils) == 1 && result.Count > 0:
		return result, errors.New("the rule has more than one of COUNT and UNTIL")
	case len(untils) == 1:
		result.last, err = lastDate(untils[0][1], first.start)
	case result.Count == 1:
		result.last = start
	case result.Count > 1:
		// The start always occurs, and so it counts even if it does not fit.
		if !result.occursOn(start) {
			result.Count--
		}
		result.last = result.LastCounted(start)
		err = r.follow(result.last - start)
	}
	result.Count = 0
	return result, err
}

// lastDate returns the last date on which a series may start, given its UNTIL.
func lastDate(text string, start moment) (rrule.Date, error) {
	until, err := parseMoment(text, start.zone)
	if err != nil {
		return 0, fmt.Errorf("UNTIL: %w", err)
	}
	if until.allDay || start.allDay {
		return meantDate(until, start.zone), nil
	}
	last := rrule.DateOf(until.instant().In(start.zone))
	if start.on(last).instant().After(until.instant()) {
		last--
	}
	return min(last, rrule.MaxDate), nil
}

func (r *reader) follow(dates rrule.Date) error {
	if r.followed += dates; r.followed > maxFollowed {
		return errors.New("the calendar's rules are past the limit of what can be worked out: leave out very large COUNTs")
	}
	return nil
}

// next returns the first date of the rule from one date to another.
func (ru *rule) next(from, to rrule.Date) (rrule.Date, bool) {
	start := ru.first.start.date
	for date := range ru.Dates(start, max(from, start), min(to, ru.last)) {
		return date, true
	}
	return 0, false
}

func (ru *rule) occursOn(date rrule.Date) bool {
	_, ok := ru.next(date, date)
	return ok
}

// addRule adds the windows of a rule. Each starts on an occurrence, which keeps the rule's beat.
func (r *reader) addRule(ru rule, removed removals) error {
	except := slices.DeleteFunc(removed.datesAt(ru.first.start), func(date rrule.Date) bool { return !ru.occursOn(date) })
	for from := ru.first.start.date; ; {
		start, ok := ru.next(from, from+century)
		if !ok {
			if ru.last > from+century {
				return fmt.Errorf("its rule does not occur in the 100 years from %s", from)
			}
			return r.follow(max(ru.last-from, 0))
		}
		if err := r.follow(start - from); err != nil {
			return err
		}
		switch {
		case len(except) > 0 && except[0] == start:
			from, except = start+1, except[1:]
		case len(except) > maxExceptions:
			from = except[maxExceptions]
			if err := r.add(ru.text(start, from-1, except[:maxExceptions])); err != nil {
				return err
			}
			except = except[maxExceptions:]
		default:
			return r.add(ru.text(start, ru.last, except))
		}
	}
}

// text writes the part of the rule from start to last as a window.
func (ru *rule) text(start, last rrule.Date, except []rrule.Date) string {
	part := ru.Rule
	if last < rrule.MaxDate {
		part.Until = rrule.Until{Kind: rrule.UntilDate, Time: last.Time()}
	}
	words := []string{"rrule", part.String(), "from", start.String()}
	if len(except) > 0 {
		dates := make([]string, len(except))
		for i, date := range except {
			dates[i] = date.String()
		}
		words = append(words, "except", strings.Join(dates, ","))
	}
	return strings.Join(append(words, ru.first.timesText(), ru.first.start.zone.String()), " ")
}

// timesText writes the times of a window that lasts as the occurrence does.
func (o occurrence) timesText() string {
	clock := func(sinceMidnight time.Duration) string { return time.Time{}.Add(sinceMidnight).Format(time.TimeOnly) }
	if o.length.days == 0 {
		return clock(o.start.clock) + " for " + document.FormatDuration(o.length.elapsed)
	}
	end := o.start.clock + o.length.elapsed
	return fmt.Sprintf("%s-%s +%dd", clock(o.start.clock), clock(end%day), o.length.days+int(end/day))
}
