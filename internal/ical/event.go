package ical

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	ics "github.com/arran4/golang-ical"

	"github.com/drydock/drydock/internal/document"
)

// event is the properties of one VEVENT.
type event []ics.IANAProperty

// all returns the properties with a name, except empty ones. Real holiday files have "RRULE:".
func (e event) all(name string) (found []*ics.BaseProperty) {
	for i := range e {
		if e[i].IANAToken == name && e[i].Value != "" {
			found = append(found, &e[i].BaseProperty)
		}
	}
	return found
}

// first returns the first property with a name, or nil.
func (e event) first(name string) *ics.BaseProperty {
	if found := e.all(name); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (e event) value(name string) string {
	if p := e.first(name); p != nil {
		return p.Value
	}
	return ""
}

func parameter(p *ics.BaseProperty, name string) string {
	for key, values := range p.ICalParameters {
		if strings.EqualFold(key, name) {
			return strings.Join(values, ",")
		}
	}
	return ""
}

// title names the event in a message.
func (e event) title() string {
	for _, name := range []string{"SUMMARY", "UID", "DTSTART"} {
		if value := e.value(name); value != "" {
			return "the event " + document.Quote(value)
		}
	}
	return "an event with no summary"
}

func (e event) canceled() bool {
	return strings.HasPrefix(strings.ToUpper(e.value("STATUS")), "CANCEL")
}

// checkProperties refuses what would leave the event's times in doubt.
func (e event) checkProperties() error {
	for _, name := range []string{"DTSTART", "DTEND", "DURATION", "RECURRENCE-ID"} {
		if len(e.all(name)) > 1 {
			return fmt.Errorf("it has %s twice", name)
		}
	}
	if e.first("EXRULE") != nil {
		return errors.New("EXRULE is not supported")
	}
	return nil
}

// series is the events that share a UID.
type series struct {
	// main is one event in a sound file. Some files give all their events one UID.
	main []event
	// changes are occurrences that were moved or canceled.
	changes []event
}

// seriesOf groups events by UID, in the order of the file.
func seriesOf(events []event) (all []*series) {
	byUID := map[string]*series{}
	for _, e := range latestRevisions(events) {
		uid := e.value("UID")
		s := byUID[uid]
		if s == nil || uid == "" {
			s = new(series)
			byUID[uid] = s
			all = append(all, s)
		}
		if e.first("RECURRENCE-ID") == nil {
			s.main = append(s.main, e)
		} else {
			s.changes = append(s.changes, e)
		}
	}
	return all
}

// latestRevisions leaves out each event that the file also has with a higher
// SEQUENCE. As a UID may be carelessly shared, the summary must be the same too.
func latestRevisions(events []event) []event {
	type identity struct{ uid, occurrence, summary string }
	identify := func(e event) identity { return identity{e.value("UID"), e.value("RECURRENCE-ID"), e.value("SUMMARY")} }
	revision := func(e event) int {
		n, _ := strconv.Atoi(e.value("SEQUENCE")) // A missing one is 0.
		return max(n, 0)
	}
	latest := map[identity]int{}
	for _, e := range events {
		if id := identify(e); id.uid != "" {
			latest[id] = max(latest[id], revision(e))
		}
	}
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool { return revision(e) < latest[identify(e)] })
}
