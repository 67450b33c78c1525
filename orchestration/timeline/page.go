package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// page is all that the template shows.
type page struct {
	Name, State, AsOf, Zone string
	Headline, Subline       string
	Facts                   string
	Alerts                  []alert
	Runtimes                int
	Counts                  []statusCount

	Ticks          []tick
	Now, Finish    *tick
	Deadline, Goal *tick
	Progress       progress
	Sections       []section
	Grouped        bool
	Legend         legend

	Advice                   *adviceSection
	Forcing                  string
	Forced                   reasons
	Failures, Stuck, Waiting reasons
	Waves                    []waveRow
	AllWaves                 int
	Turns                    []turnRow

	// Parts are the pages of single orchestrations, below an overview of several. Omitted counts those that have none.
	Parts   []page
	Omitted int
	// Anchor ends the IDs of a part's elements, to keep them apart from the other parts'.
	Anchor string
}

type alert struct{ Title, Text string }

type statusCount struct {
	Status status
	Count  int
}

// legend says which of the things that need explaining are on the page.
type legend struct{ Windows, Freezes, Waves, Soaks, Approvals, Forced bool }

// turnRow is a line of the table of operations.
type turnRow struct {
	Runtime, Wave     string
	Status            string
	Start, End, Local string
}

func newPage(c *course, whatIf orchestration.WhatIf, unknown error) page {
	a := c.axis()
	p := page{
		Name: name(cmp.Or(c.ID, "Rollout")), State: string(c.State), AsOf: c.date(c.now), Zone: c.zone.String(),
		Facts: c.facts(), Alerts: c.alerts(whatIf, unknown), Runtimes: len(c.turns),
		Ticks: a.ticks(c.zone), Progress: c.progress(a), Sections: c.sections(a),
		Failures: c.failures, Stuck: c.stuck.commonestFirst(), Waiting: c.waiting.commonestFirst(),
		Waves: c.waveRows(), AllWaves: len(c.waves), Turns: c.turnRows(),
	}
	p.Advice = c.adviceSection()
	p.Forcing, p.Forced = c.forcing()
	if c.State == orchestration.Pending && c.forecast != nil {
		p.State = "forecast"
	}
	p.Headline, p.Subline = c.headline()
	p.annotate(c, a)
	return p
}

// annotate adds the counts, the lines across the chart and the legend, once the page has its sections.
func (p *page) annotate(c *course, a axis) {
	for _, s := range statuses {
		if n := c.counts[s]; n > 0 {
			p.Counts = append(p.Counts, statusCount{s, n})
		}
	}
	if !c.State.Ended() && a.contains(c.now) {
		p.Now = &tick{a.percent(c.now), "now"}
	}
	if finish := c.finish(); !finish.IsZero() {
		p.Finish = &tick{a.percent(finish), "finish"}
	}
	if deadline := c.Spec.Deadline.At; !deadline.IsZero() && a.contains(deadline) {
		p.Deadline = &tick{a.percent(deadline), "deadline"}
	}
	if goal := c.goal(); !goal.IsZero() && a.contains(goal) {
		p.Goal = &tick{a.percent(goal), "wanted by"}
	}
	for _, s := range p.Sections {
		p.Legend.Waves = p.Legend.Waves || s.Name != ""
		p.Legend.Soaks = p.Legend.Soaks || s.Course.Soaks != ""
		p.Legend.Approvals = p.Legend.Approvals || s.Course.Approvals != ""
		for _, l := range s.Lanes {
			p.Grouped = p.Grouped || l.Status == ""
			p.Legend.Windows = p.Legend.Windows || l.Drawing.Windows != ""
			p.Legend.Freezes = p.Legend.Freezes || l.Drawing.Freezes != ""
			p.Legend.Forced = p.Legend.Forced || l.Drawing.Forced != ""
		}
	}
}

// headline answers "when will it be done?".
func (c *course) headline() (headline, subline string) {
	first, last := extent(c.turns)
	finish := format(c.finish(), c.zone, dateLayout+" MST")
	switch {
	case c.State.Ended():
		state := string(c.State)
		return strings.ToUpper(state[:1]) + state[1:] + " " + finish, message(c.Description)
	case finish != "" && len(c.turns) == 0:
		return "Nothing to do", "The targets select no runtime."
	case finish != "" && c.Spec.Standing && !c.finish().After(c.now):
		return "Up to date", "It is standing, and waits for more runtimes to match its targets."
	case finish != "":
		subline = "In " + roughly(c.now, c.finish()) + "."
		if !c.begun() && !first.IsZero() {
			subline += " The first operation starts " + c.date(first) + "."
		}
		return "Finishes " + finish, subline
	case c.forecast == nil && len(c.turns) == 0:
		return "Not begun yet", "It has no operations so far."
	case c.forecast == nil:
		ended := len(c.turns) - c.counts[pending] - c.counts[running]
		return fmt.Sprintf("%s of %s ended", number(ended), count(len(c.turns), "operation")), "The finish time is not known."
	}
	if c.counts[stuck] > 0 {
		subline = count(c.counts[stuck], "runtime") + " cannot start."
	}
	if last.After(c.now) {
		subline += " The last operation that can run ends " + c.date(last) + "."
	}
	if c.Pause != nil || c.allPaused() {
		return "Paused, with no finish time", subline
	}
	return "Does not finish without a person", subline
}

// allPaused reports whether the pause of everything is what holds the orchestration.
func (c *course) allPaused() bool {
	return c.Pause == nil && c.Waiting != nil && c.Waiting.Code == strategy.WaitPaused
}

// facts sums the spec up.
func (c *course) facts() string {
	s := c.Spec
	facts := []string{name(s.Kind), cmp.Or(s.Parallel.String(), "1") + " at a time"}
	labels := slices.Sorted(maps.Keys(s.Limits))
	for _, label := range labels[:min(len(labels), mostExamples)] {
		facts = append(facts, fmt.Sprintf("%s per %s", s.Limits[label], name(label)))
	}
	add := func(holds bool, fact string) {
		if holds {
			facts = append(facts, fact)
		}
	}
	add(len(labels) > mostExamples, count(len(labels)-mostExamples, "more limit"))
	if s.Order != nil {
		ranks := name(strings.Join(s.Order.Values, ", then "))
		facts = append(facts, fmt.Sprintf("by %s within each %s: %s", name(s.Order.By), name(s.Order.Per), ranks))
	}
	add(s.Estimate > 0, duration(s.Estimate)+" each")
	add(s.Spacing > 0, duration(s.Spacing)+" apart")
	add(s.Notice > 0, duration(s.Notice)+" notice")
	add(s.Remind > 0, "reminder "+duration(s.Remind)+" before")
	add(s.NotifyProgress, "tells of starts and ends")
	add(s.Verify == orchestration.VerifyAlways, "verified throughout")
	add(s.Standing, "standing, so new runtimes join")
	add(s.Reverts != "", "reverts "+name(s.Reverts))
	add(s.Overtakes, "overtakes earlier rollouts")
	add(s.IgnoreWindows, "ignores windows")
	add(s.IgnoreFreezes, "ignores freezes")
	add(s.DryRun, "dry run")
	return join(facts...)
}

// alerts are what the reader must know before trusting the picture.
func (c *course) alerts(whatIf orchestration.WhatIf, unknown error) (alerts []alert) {
	add := func(title, text string) {
		if text != "" {
			alerts = append(alerts, alert{title, message(text)})
		}
	}
	add("What if", assumptions(whatIf))
	if c.Driver != nil && !c.Driver.Alive {
		add("Nobody is driving", fmt.Sprintf("%s was last seen %s. The forecast assumes that a driver takes over now", name(c.Driver.Name), c.date(c.Driver.Seen)))
	}
	if c.Pause != nil {
		add("Paused", c.Pause.Message)
	} else if c.allPaused() {
		add("Everything is paused", c.Waiting.Message)
	} else if c.forecast != nil && c.forecast.Pause != nil {
		add("Would pause", c.forecast.Pause.Message)
	}
	if c.Approval != "" {
		add("Approval needed", fmt.Sprintf("wave %q opens only once it is approved", c.Approval))
	}
	for _, problem := range c.Problems[:min(len(c.Problems), mostFolded)] {
		add("Problem", problem)
	}
	if unknown != nil {
		add("No forecast", strings.TrimPrefix(unknown.Error(), "estimate: "))
	}
	return alerts
}

// assumptions puts a WhatIf into words. It is empty for one that changes nothing.
func assumptions(whatIf orchestration.WhatIf) string {
	var parts []string
	list := func(ids []string, clause func(id string) string, others string) {
		for _, id := range ids[:min(len(ids), mostExamples)] {
			parts = append(parts, clause(id))
		}
		if len(ids) > mostExamples {
			parts = append(parts, number(len(ids)-mostExamples)+others)
		}
	}
	list(whatIf.Failures, func(id string) string { return name(id) + " fails" }, " more fail")
	list(slices.Sorted(maps.Keys(whatIf.Durations)),
		func(id string) string { return name(id) + " takes " + duration(whatIf.Durations[id]) }, " more differ from the estimate")
	if whatIf.ApprovalDelay != 0 {
		parts = append(parts, "each approval takes "+duration(whatIf.ApprovalDelay))
	}
	return strings.Join(parts, ", ")
}

// turnRows lists the operations by start. Of too many, it keeps those around now.
func (c *course) turnRows() (rows []turnRow) {
	next := slices.IndexFunc(c.turns, func(t *turn) bool { return t.end.IsZero() || t.end.After(c.now) })
	if next < 0 {
		next = len(c.turns)
	}
	from := max(0, min(next-mostTurnRows/10, len(c.turns)-mostTurnRows))
	for _, t := range c.turns[from:min(from+mostTurnRows, len(c.turns))] {
		rows = append(rows, turnRow{
			Runtime: name(t.runtime), Wave: name(t.wave), Status: t.remark(),
			Start: c.date(t.start), End: c.date(t.end), Local: format(t.start, t.schedule.Location(), "Mon 15:04 MST"),
		})
	}
	return rows
}
