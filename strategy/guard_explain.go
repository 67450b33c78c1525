package strategy

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/window"
)

// guardClause explains why a guard's bucket keeps an entry back.
func (p *Parallel) guardClause(e *entry, b *bucket) string {
	group := b.view.group
	name := fmt.Sprintf("guards[%d]", group.Rule.Index)
	if group.Rule.Name != "" {
		name = fmt.Sprintf("the guard %q", group.Rule.Name)
	}
	if b.view.unlisted {
		return fmt.Sprintf("waits for %s, which needs the whole fleet to be listed first", name)
	}
	where := "of the runtimes that it covers"
	switch {
	case group.Rule.Per != "" && group.Value == "":
		where = "of the runtimes with no " + group.Rule.Per
	case group.Rule.Per != "":
		where = fmt.Sprintf("of %s %q", group.Rule.Per, group.Value)
	}
	clause := fmt.Sprintf("waits for %s: at most %d %s may be down, and %s", name, group.Allows, where, p.whoIsDown(e, b))
	if b.stuck {
		clause += ". That needs a person: repair what is broken (retry its operation, mend its labels, or mark it as repaired), skip this operation, or change the guard"
	}
	return clause
}

// whoIsDown names the first few of the runtimes that count against an entry in a bucket.
func (p *Parallel) whoIsDown(e *entry, b *bucket) string {
	const most = 3
	census := p.guarded.shared.Read()
	defer census.Close()
	group := b.view.group
	var clauses []string
	for member := range census.Down(group) {
		if member.ID == e.id || b.class&ownBroken != 0 && !member.Role.Busy() || b.stuck && !member.Role.Broken {
			continue
		}
		if len(clauses) == most {
			clauses = append(clauses, "more are down")
			break
		}
		clauses = append(clauses, member.ID+" "+whyDown(member, group.Rule.Rest, e.lane.group.schedule))
	}
	return cmp.Or(strings.Join(clauses, "; "), "others are about to start")
}

// whyDown says why a runtime is down under a guard with the given rest. Its times are written for the schedule.
func whyDown(member down.Member, rest time.Duration, schedule *window.Schedule) string {
	c := &member.Condition
	switch {
	case member.Role.InProgress:
		return fmt.Sprintf("is busy with an operation of %q", c.Rollout)
	case member.BrokenByLabels:
		return "is broken, by its labels"
	case member.Role.Broken:
		last := c.Breakages[len(c.Breakages)-1]
		return fmt.Sprintf("is broken, as an operation of %q failed there at %s", last.Rollout, stamp(last.At, schedule))
	}
	return "rests until " + stamp(c.Ended.Add(rest), schedule)
}
