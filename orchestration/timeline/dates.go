package timeline

import (
	"fmt"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/advice"
	"github.com/drydock/drydock/orchestration"
)

// This file has the two dates that an orchestration is held to: its deadline, and the goal of advice.

func forcedOf(turns []*turn) (forced []*turn) {
	for _, t := range turns {
		if t.forced {
			forced = append(forced, t)
		}
	}
	return forced
}

var endedFreezes = map[orchestration.FreezeScope]string{
	orchestration.OwnFreezes: ", and ends the runtimes' own freezes",
	orchestration.AllFreezes: ", and ends all freezes",
}

// forcing sums up what the deadline does, and lists whom it forces. Without a deadline both are empty.
func (c *course) forcing() (summary string, who reasons) {
	forced := forcedOf(c.turns)
	for _, t := range forced {
		sentence := name(t.runtime) + " has no window before the deadline."
		if !t.start.IsZero() {
			sentence = fmt.Sprintf("%s: %s. Its schedule has %s.", name(t.runtime), c.date(t.start), commonTo([]*turn{t}).describe())
		}
		who.add("Forced", sentence)
	}
	deadline := c.Spec.Deadline
	if deadline.IsZero() {
		return "", who
	}
	summary = "The deadline is " + c.date(deadline.At) + endedFreezes[deadline.IgnoreFreezes] + "."
	if len(forced) == 0 {
		return summary + " It forces nobody.", who
	}
	summary += " It forces " + count(len(forced), "operation")
	if _, last := extent(forced); last.After(deadline.At) {
		summary += ", and the last ends " + roughly(deadline.At, last) + " after it"
	}
	return summary + ".", who
}

// goal is the time that the advice is about, or zero.
func (c *course) goal() time.Time {
	if c.advice == nil {
		return time.Time{}
	}
	return c.advice.By
}

type adviceSection struct {
	Meets         bool
	Verdict, Late string
	Changes       []changeRow
}

// changeRow is a line of the table of advice.
type changeRow struct {
	Change, Finish, Margin string
	Meets                  bool
}

func (c *course) adviceSection() *adviceSection {
	if c.advice == nil {
		return nil
	}
	s := &adviceSection{Meets: c.advice.Meets, Verdict: "Not done by "}
	if s.Meets {
		s.Verdict = "Done by "
	}
	s.Verdict += c.date(c.goal()) + ": " + c.margin(c.finish())

	var named []string
	late := c.advice.Late
	for _, runtime := range late[:min(len(late), mostLate)] {
		named = append(named, name(runtime))
	}
	if len(late) > mostLate {
		named = append(named, "and "+number(len(late)-mostLate)+" more")
	}
	s.Late = strings.Join(named, ", ")

	for _, change := range c.advice.Changes[:min(len(c.advice.Changes), mostChanges)] {
		s.Changes = append(s.Changes, changeRow{
			Change: message(advice.Describe(change)), Finish: c.date(change.Finish), Margin: c.margin(change.Finish), Meets: change.Meets,
		})
	}
	return s
}

// margin says how a finish stands to the goal.
func (c *course) margin(finish time.Time) string {
	switch {
	case finish.IsZero():
		return "it never finishes"
	case finish.After(c.goal()):
		return roughly(c.goal(), finish) + " late"
	case finish.Equal(c.goal()):
		return "no time to spare"
	}
	return roughly(finish, c.goal()) + " to spare"
}
