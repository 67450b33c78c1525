package timeline

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// JointOptions are the [Options] of several orchestrations.
type JointOptions struct {
	WhatIf orchestration.WhatIf
	// Forecasts, if the caller has them already, saves making them again. They
	// must be the joint view's own, under WhatIf.
	Forecasts []orchestration.Forecast
	// Advice, if set, is shown with the orchestration that it names.
	Advice *orchestration.Advice
}

// WriteJoint writes one page for orchestrations that are forecast together. It
// begins with a lane for each, on one axis. The last eight to be submitted, and
// the one that the advice is for, then follow as [Write] would draw them.
func WriteJoint(ctx context.Context, w io.Writer, joint *orchestration.JointView, options JointOptions) (err error) {
	if joint == nil {
		return fmt.Errorf("%w: a timeline needs a view", orchestration.ErrInvalid)
	}
	views, forecasts := joint.Views(), options.Forecasts
	if forecasts == nil {
		if forecasts, err = joint.Forecast(ctx, options.WhatIf); err != nil {
			return err
		}
	}
	if len(forecasts) != len(views) {
		return fmt.Errorf("%w: there are %d forecasts for %d orchestrations", orchestration.ErrInvalid, len(forecasts), len(views))
	}
	if len(views) == 0 {
		return render(w, page{Name: "No rollouts", State: "forecast", Headline: "Nothing to do"})
	}
	courses := make([]*course, len(views))
	for i, view := range views {
		if courses[i], err = readCourse(ctx, view, &forecasts[i]); err != nil {
			return err
		}
		if options.Advice != nil && options.Advice.ID == courses[i].ID {
			courses[i].advice = options.Advice
		}
	}
	whole := merge(courses)
	p := overview(whole, courses, options.WhatIf)
	for i, c := range courses {
		if i < len(courses)-mostParts && c.advice == nil {
			p.Omitted++
			continue
		}
		c.zone = whole.zone
		part := newPage(c, orchestration.WhatIf{}, nil)
		part.Anchor = fmt.Sprint("-", i+1)
		p.Parts = append(p.Parts, part)
	}
	return render(w, p)
}

// merge returns one course with the turns of all. It finishes when the last does, if all do.
func merge(courses []*course) *course {
	whole := &course{now: courses[0].now, counts: map[status]int{}, forecast: &orchestration.Forecast{}}
	allFinish := true
	for _, c := range courses {
		whole.turns = append(whole.turns, c.turns...)
		for s, n := range c.counts {
			whole.counts[s] += n
		}
		whole.forecast.Finish = later(whole.forecast.Finish, c.finish())
		allFinish = allFinish && !c.finish().IsZero()
	}
	if !allFinish {
		whole.forecast.Finish = time.Time{}
	}
	whole.zone = sharedZone(whole.turns)
	return whole
}

// overview is a page with a lane for each of the last orchestrations.
func overview(whole *course, courses []*course, whatIf orchestration.WhatIf) page {
	a := whole.axis()
	p := page{
		Name: count(len(courses), "rollout") + " together", State: "forecast", AsOf: whole.date(whole.now), Zone: whole.zone.String(),
		Facts:  "Where two want the same runtime or guard, the earlier is taken to go first. In a real run either may.",
		Alerts: whole.alerts(whatIf, nil), Runtimes: len(whole.turns), Ticks: a.ticks(whole.zone), Progress: whole.progress(a),
	}
	p.Headline, p.Subline = whole.headline()
	var lanes []lane
	for _, c := range courses[max(len(courses)-mostLanes, 0):] {
		l := lane{Name: name(c.ID), Detail: count(len(c.turns), "runtime"), When: "never finishes"}
		if finish := c.finish(); !finish.IsZero() {
			l.When = "by " + whole.brief(finish)
		}
		if forced := len(forcedOf(c.turns)); forced > 0 {
			l.Note = number(forced) + " forced"
			l.Notable = true
		}
		if len(c.turns) > 0 {
			l.Drawing = drawLane(a, c.now, c.turns, commonTo(c.turns))
		}
		lanes = append(lanes, l)
	}
	p.Sections = []section{{Lanes: lanes}}
	p.annotate(whole, a)
	p.Grouped = false // Its note is about runtimes that are alike.
	return p
}
