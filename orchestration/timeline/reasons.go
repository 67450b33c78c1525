package timeline

import (
	"cmp"
	"slices"

	"github.com/drydock/drydock/strategy"
)

// reason is the runtimes that wait, or failed, for one kind of cause.
type reason struct {
	Title         string
	Count         int
	Shown, Folded []string
}

// Others is the number of runtimes whose sentences are not shown at first.
func (r *reason) Others() int { return r.Count - len(r.Shown) }

// Omitted is the number of runtimes whose sentences are not on the page.
func (r *reason) Omitted() int { return r.Others() - len(r.Folded) }

type reasons []*reason

var waitTitles = map[strategy.Code]string{
	strategy.WaitStartTime: "The start time",
	strategy.WaitWindow:    "A window",
	strategy.WaitFreeze:    "The end of a freeze",
	strategy.WaitNoWindow:  "No usable window",
	strategy.WaitNotice:    "A notice",
	strategy.WaitWave:      "An earlier wave",
	strategy.WaitSoak:      "The end of a soak",
	strategy.WaitApproval:  "An approval",
	strategy.WaitPaused:    "A pause",
	strategy.WaitParallel:  "A free slot",
	strategy.WaitLimit:     "A label's limit",
	strategy.WaitGuard:     "A guard",
	strategy.WaitOrder:     "One that comes before it in its group",
	strategy.WaitSpacing:   "The spacing of starts",
	strategy.WaitLocked:    "Another orchestration",
	strategy.WaitUnlisted:  "The resolver",
	strategy.WaitDeferred:  "Put off by the executor",
	strategy.WaitVerifier:  "An answer from the verifier",
}

func (rs *reasons) addWait(wait strategy.Wait) {
	title := cmp.Or(waitTitles[wait.Code], string(wait.Code))
	if wait.Code == strategy.WaitGuard && wait.NeedsPerson {
		title = "A guard, until a broken runtime is repaired"
	}
	rs.add(title, wait.Message)
}

func (rs *reasons) add(title, sentence string) {
	i := slices.IndexFunc(*rs, func(r *reason) bool { return r.Title == title })
	if i < 0 {
		i, *rs = len(*rs), append(*rs, &reason{Title: title})
	}
	r := (*rs)[i]
	switch r.Count++; {
	case len(r.Shown) < mostExamples:
		r.Shown = append(r.Shown, message(sentence))
	case len(r.Folded) < mostFolded:
		r.Folded = append(r.Folded, message(sentence))
	}
}

func (rs reasons) commonestFirst() reasons {
	slices.SortStableFunc(rs, func(a, b *reason) int { return b.Count - a.Count })
	return rs
}
