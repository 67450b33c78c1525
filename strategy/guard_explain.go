package strategy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/window"
)

// guardClause explains why a guard's bucket keeps an entry back.
func (p *Parallel) guardClause(e *entry, b *bucket) string {
	group := b.view.group
	name := fmt.Sprintf("guards[%d]", group.rule.index)
	if group.rule.Name != "" {
		name = fmt.Sprintf("the guard %q", group.rule.Name)
	}
	if b.view.unlisted {
		return fmt.Sprintf("waits for %s, which needs the whole fleet to be listed first", name)
	}
	where := "of the runtimes that it covers"
	switch {
	case group.rule.Per != "" && group.value == "":
		where = "of the runtimes with no " + group.rule.Per
	case group.rule.Per != "":
		where = fmt.Sprintf("of %s %q", group.rule.Per, group.value)
	}
	clause := fmt.Sprintf("waits for %s: at most %d %s may be down, and %s", name, group.allows, where, p.guarded.shared.whoIsDown(e, b))
	if b.stuck {
		clause += ". That needs a person: repair what is broken (retry its operation, mend its labels, or mark it as repaired), skip this operation, or change the guard"
	}
	return clause
}

// whoIsDown names the first few of the runtimes that count against an entry in a bucket.
func (g *Guards) whoIsDown(e *entry, b *bucket) string {
	const most = 3
	g.mu.Lock()
	defer g.mu.Unlock()
	group := b.view.group
	if group.sorted == nil {
		group.sorted = slices.Sorted(maps.Keys(group.down))
	}
	var clauses []string
	for _, id := range group.sorted {
		r := group.down[id]
		if id == e.id || b.class&ownBroken != 0 && !r.busy() || b.stuck && !r.broken {
			continue
		}
		if len(clauses) == most {
			clauses = append(clauses, "more are down")
			break
		}
		clauses = append(clauses, id+" "+g.runtimes[id].why(r, group.rule, e.lane.group.schedule))
	}
	return cmp.Or(strings.Join(clauses, "; "), "others are about to start")
}

// why says why a runtime is down, with times written for a schedule.
func (s *standing) why(r role, rule *guardRule, schedule *window.Schedule) string {
	c := &s.condition
	switch {
	case r.inProgress:
		return fmt.Sprintf("is busy with an operation of %q", c.Rollout)
	case s.brokenByLabels:
		return "is broken, by its labels"
	case r.broken:
		last := c.Breakages[len(c.Breakages)-1]
		return fmt.Sprintf("is broken, as an operation of %q failed there at %s", last.Rollout, stamp(last.At, schedule))
	}
	return "rests until " + stamp(c.Ended.Add(rule.Rest), schedule)
}
