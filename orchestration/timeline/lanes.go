package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/window"
)

// section is one wave, or several in a row, with its lanes.
type section struct {
	Name, Detail string
	// Parallel and Budget are the wave's own.
	Parallel, Budget string
	Course           waveDrawing
	Lanes            []lane
}

// lane is one runtime, or several that are alike.
type lane struct {
	Name, Detail string
	// Status is that of a single runtime, and empty for several.
	Status     status
	When, Note string
	// Notable says that the note is about a deadline or a guard.
	Notable bool
	Drawing laneDrawing
}

func (c *course) sections(a axis) []section {
	if len(c.turns) == 0 {
		return nil
	}
	bundles := slices.Collect(slices.Chunk(c.waves, (len(c.waves)+mostSections-1)/mostSections))
	room := min(mostLanes/len(bundles), mostInGroup)
	sections := make([]section, len(bundles))
	for i, waves := range bundles {
		var turns []*turn
		for _, w := range waves {
			turns = append(turns, w.turns...)
		}
		s := section{Name: name(waves[0].Name), Detail: join(count(len(turns), "runtime"), waves[0].needs()), Course: drawWaves(a, waves)}
		if len(waves) > 1 {
			s.Name += " … " + name(waves[len(waves)-1].Name)
			s.Detail = join(count(len(waves), "wave"), count(len(turns), "runtime"))
		} else {
			s.Parallel, s.Budget = waves[0].pace()
		}
		groups := slices.Collect(slices.Chunk(turns, 1))
		if len(c.turns) > mostLanes && len(turns) > room {
			groups = group(turns, room)
		}
		for _, g := range groups {
			s.Lanes = append(s.Lanes, c.lane(a, g))
		}
		sections[i] = s
	}
	return sections
}

// likeness is what the runtimes of a lane have in common.
type likeness struct {
	schedule   *window.Schedule
	rule, zone string
	window     window.Window
}

// likenesses go from the finest to the coarsest.
var likenesses = []func(*window.Schedule) likeness{
	func(s *window.Schedule) likeness { return likeness{schedule: s} },
	func(s *window.Schedule) likeness {
		return likeness{rule: s.Rule(), window: cmp.Or(s.Windows()...)}
	},
	func(s *window.Schedule) likeness { return likeness{rule: s.Rule(), zone: s.Location().String()} },
	func(s *window.Schedule) likeness { return likeness{rule: s.Rule()} },
}

// group divides turns by the finest likeness that needs no more than room lanes.
// If none does, the smallest groups share the last lane.
func group(turns []*turn, room int) (groups [][]*turn) {
	for _, like := range likenesses {
		groups = nil
		places := map[likeness]int{}
		for _, t := range turns {
			key := like(t.schedule)
			if _, known := places[key]; !known {
				places[key], groups = len(groups), append(groups, nil)
			}
			groups[places[key]] = append(groups[places[key]], t)
		}
		if len(groups) <= room {
			return groups
		}
	}
	slices.SortStableFunc(groups, func(a, b []*turn) int { return len(b) - len(a) })
	return append(groups[:room-1], slices.Concat(groups[room-1:]...))
}

// common is what the schedules of a lane share.
type common struct {
	rule, zone       string
	windows, freezes []window.Window
	schedules        int
	mixedRules       bool
	mixedWindows     bool
}

func commonTo(turns []*turn) common {
	first := turns[0].schedule
	c := common{rule: first.Rule(), zone: first.Location().String(), windows: first.Windows(), freezes: first.Freezes()}
	seen := map[*window.Schedule]bool{}
	for _, t := range turns {
		if s := t.schedule; !seen[s] {
			seen[s] = true
			c.mixedRules = c.mixedRules || s.Rule() != c.rule
			c.mixedWindows = c.mixedWindows || !slices.Equal(s.Windows(), c.windows)
			if s.Location().String() != c.zone {
				c.zone = ""
			}
			freezes := s.Freezes()
			c.freezes = slices.DeleteFunc(c.freezes, func(w window.Window) bool { return !slices.Contains(freezes, w) })
		}
	}
	c.schedules = len(seen)
	return c
}

func (c common) describe() string {
	if c.mixedWindows {
		return join(count(c.schedules, "schedule"), c.zone)
	}
	var texts []string
	for _, w := range c.windows {
		texts = append(texts, w.String())
	}
	return cmp.Or(strings.Join(texts, ", "), "no window")
}

func (c *course) lane(a axis, turns []*turn) lane {
	shared := commonTo(turns)
	l := lane{Name: name(cmp.Or(shared.rule, "no rule")), Detail: name(shared.describe()), Drawing: drawLane(a, c.now, turns, shared)}
	if t := turns[0]; len(turns) == 1 {
		l.Name, l.Status, l.When = name(t.runtime), t.status, c.brief(cmp.Or(t.start, t.end))
		l.Note = t.remark()
		l.Notable = t.forced || t.guarded
		if t.rank != "" {
			l.Detail = name(join(t.rank, shared.describe()))
		}
		return l
	}
	if shared.mixedRules {
		l.Name = "other rules"
	}
	counts := map[status]int{}
	guarded := 0
	for _, t := range turns {
		counts[t.status]++
		if t.guarded {
			guarded++
		}
	}
	forced := len(forcedOf(turns))
	l.When = count(len(turns), "runtime")
	switch _, last := extent(turns); {
	case counts[stuck] > 0:
		l.Note = number(counts[stuck]) + " cannot start"
	case counts[failed] > 0:
		l.Note = number(counts[failed]) + " failed"
	case forced > 0:
		l.Note = number(forced) + " forced"
		l.Notable = true
	case guarded > 0:
		l.Note = number(guarded) + " at a guard"
		l.Notable = true
	case c.forecast == nil && counts[pending]+counts[running] > 0:
		l.Note = fmt.Sprintf("%s to go", number(counts[pending]+counts[running]))
	default:
		l.Note = "by " + c.brief(last)
	}
	return l
}

// remark is the turn's status, and what sets it apart from others that have the same.
func (t *turn) remark() string {
	switch {
	case t.guarded && t.status == stuck:
		return "held by a guard"
	case t.guarded && t.forced:
		return "at a guard · forced"
	case t.guarded:
		return "waits for a guard"
	case t.forced && t.status == doomed:
		return "forced · will fail"
	case t.forced:
		return join(string(t.status), "forced")
	}
	return string(t.status)
}
