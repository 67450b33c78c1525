package main

import (
	"context"
	"fmt"
	"math"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

const (
	refreshInterval = 250 * time.Millisecond
	// countsInterval is the least time between two plain lines of counts.
	countsInterval = 10 * time.Second
)

// progress shows a rollout as it goes. It reads the store like any client, so
// it shows the same whichever process is driving.
type progress struct {
	m       *orchestration.Manager
	id      string
	out     *console
	verbose bool

	cursor   int64
	counts   string
	countsAt time.Time
	waiting  string
}

// skipPast leaves out the events of earlier runs, without reading them all.
func (p *progress) skipPast(ctx context.Context) {
	p.cursor = int64(sort.Search(math.MaxInt32, func(after int) bool {
		events, _ := p.m.Events(ctx, p.id, int64(after), 1) // The manager reports a store that fails.
		return len(events) == 0
	}))
}

// watch shows progress until stop is called, which shows the rest.
func (p *progress) watch(ctx context.Context) (stop func()) {
	lasting := context.WithoutCancel(ctx) // A shutdown has progress too.
	watching, cancel := context.WithCancel(lasting)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for p.countsAt = time.Now(); watching.Err() == nil; {
			if o, err := p.m.Get(watching, p.id); err == nil {
				p.showEvents(watching)
				p.showState(o, time.Now())
			}
			select {
			case <-time.After(refreshInterval):
			case <-watching.Done():
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
		ctx, cancel := context.WithTimeout(lasting, 5*time.Second)
		defer cancel()
		p.showEvents(ctx)
		p.out.setFooter()
	}
}

func (p *progress) showEvents(ctx context.Context) {
	var lines []string
	for e, err := range pastEvents(ctx, p.m, p.id, p.cursor) {
		if err != nil {
			break // They are shown when the store is back.
		}
		p.cursor = e.Number
		routine := e.Type == orchestration.OperationEvent &&
			(e.State == orchestration.Succeeded || e.State == orchestration.InProgress && e.Message == "")
		if !routine || p.verbose || !p.out.live() {
			lines = append(lines, logLine(e.Time, describeEvent(e)))
		}
	}
	p.out.print(lines...)
}

func (p *progress) showState(o orchestration.Orchestration, now time.Time) {
	if o.Driver != nil && !o.Driver.Alive {
		o.Waiting = nil // This process is about to take over, and will have a newer reason.
	}
	ended, total := endedOf(o)
	counts := fmt.Sprintf("%d/%d  %s", ended, total, countsText(o))
	if p.out.live() {
		p.out.setFooter(bar(o, min(max(p.out.columns()-50, 10), 40))+" "+counts, activity(o, now))
		return
	}
	if counts != p.counts && now.Sub(p.countsAt) >= countsInterval {
		p.counts, p.countsAt = counts, now
		p.out.log(counts)
	}
	if o.Waiting != nil && o.Pause == nil && o.Counts[orchestration.InProgress] == 0 &&
		o.Waiting.Code != strategy.WaitSpacing && o.Waiting.Message != p.waiting && total > 0 {
		p.waiting = o.Waiting.Message
		p.out.log(p.waiting)
	}
}

// bar draws the operations by state, in shapes that need no colour.
func bar(o orchestration.Orchestration, cells int) string {
	_, total := endedOf(o)
	shapes := []string{"█", "x", "-", "-", "▒", "·"} // of operationStates
	widths, widest, used := make([]int, len(shapes)), len(shapes)-1, 0
	for i, s := range operationStates {
		if n := o.Counts[s]; n > 0 {
			widths[i] = max(n*cells/total, 1) // One failure in a million still shows.
			used += widths[i]
		}
	}
	for i, n := range widths {
		if n > widths[widest] {
			widest = i
		}
	}
	widths[widest] += cells - used
	text := "["
	for i, shape := range shapes {
		text += strings.Repeat(shape, widths[i])
	}
	return text + "]"
}

// activity says in a line what is going on, the most useful part first.
func activity(o orchestration.Orchestration, now time.Time) string {
	switch {
	case o.Pause != nil:
		return "paused: " + o.Pause.Message
	case len(o.Problems) > 0:
		return o.Problems[0]
	case o.Waiting == nil || o.Counts[orchestration.InProgress] > 0:
		if o.Wave != "" {
			return fmt.Sprintf("%s, wave %q", o.State, o.Wave)
		}
		return string(o.State)
	case o.Waiting.Until.After(now):
		return roughly(o.Waiting.Until.Sub(now)) + " to go: " + o.Waiting.Message
	}
	return o.Waiting.Message
}
