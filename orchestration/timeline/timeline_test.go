package timeline_test

import (
	"context"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/window"
)

var tags = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

// words is a page as it reads, with single spaces.
func words(page string) string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(page, " ")), " "))
}

func assertSays(t *testing.T, page string, phrases ...string) {
	t.Helper()
	keepPage(t, t.Name()[strings.LastIndex(t.Name(), "/")+1:], page)
	for _, phrase := range phrases {
		assert.Contains(t, words(page), phrase)
	}
}

var large struct {
	sync.Once
	page string
}

func largePage(t *testing.T) string {
	large.Do(func() { large.page = draw(t, upgrade(t, 100_000).preview(t), timeline.Options{}) })
	return large.page
}

func TestAPreviewShowsTheForecast(t *testing.T) {
	view := upgrade(t, 10).preview(t)
	f, err := view.Forecast(t.Context(), orchestration.WhatIf{})
	require.NoError(t, err)
	page := draw(t, view, timeline.Options{})

	const layout = "Mon 2 Jan 2006, 15:04"
	assertSays(t, page, "Finishes "+f.Finish.Format(layout)+" UTC", "10 expected", "9 An earlier wave", "1 A window us-009 waits for its window")
	for _, op := range f.Operations {
		assertSays(t, page, fmt.Sprintf("%s %s expected %s %s", op.Runtime.ID, op.Wave, op.Start.Format(layout), op.End.Format(layout)))
	}
	assertSays(t, page, "canary 1 soak 2d Mon 7 Dec 2026, 09:00 Mon 7 Dec 2026, 19:30 Wed 9 Dec 2026, 19:30")
	assert.Equal(t, page, draw(t, view, timeline.Options{Forecast: &f}), "a forecast that is handed in draws the same page")
}

func TestALivePageShowsThePastAndWhatFailed(t *testing.T) {
	assertSays(t, draw(t, midway(t, 20), timeline.Options{}),
		"postgres-17 in progress Finishes", "1 failed", "2 in progress", "1 skipped",
		"eu-003: pg_upgrade: no space left on device",
		"canary 2 soak 2d by Mon 7 Dec 2026, 18:00 Mon 7 Dec 2026, 19:00 Wed 9 Dec 2026, 19:00")
}

func TestAPageSaysWhereThingsStand(t *testing.T) {
	always := func(string) string { return "disk full" }
	for name, c := range map[string]struct {
		view func(t *testing.T, s scene) *orchestration.View
		want []string
	}{
		"not yet driven": {
			func(t *testing.T, s scene) *orchestration.View { return s.view(t, s.live(t, 0, nil)) },
			[]string{"Not begun yet", "No manager with an executor"},
		},
		"no estimate": {
			func(t *testing.T, s scene) *orchestration.View {
				s.spec.Estimate = 0
				return s.view(t, s.live(t, day, nil))
			},
			[]string{"1 of 10 operations ended", `such as "estimate: 30m"`, "9 pending", "3 A window", "6 An earlier wave"},
		},
		"paused": {
			func(t *testing.T, s scene) *orchestration.View { return s.view(t, s.live(t, day, always)) },
			[]string{"Paused, with no finish time", "us-009: disk full", "9 A pause", "9 held"},
		},
		"awaiting approval": {
			func(t *testing.T, s scene) *orchestration.View { return s.view(t, s.live(t, 12*day, nil)) },
			[]string{`Approval needed: wave "everyone"`, "6 An approval"},
		},
		"ended": {
			func(t *testing.T, s scene) *orchestration.View {
				s.spec.Waves, s.spec.Estimate, s.policy = nil, 0, nil
				return s.view(t, s.live(t, 300*day, nil))
			},
			[]string{"Succeeded Mon 7 Dec 2026, 14:00 UTC", "10 succeeded", "10:00 11:00 12:00"},
		},
		"canceled": {
			func(t *testing.T, s scene) *orchestration.View {
				m := s.live(t, day, nil)
				require.NoError(t, m.Cancel(t.Context(), s.spec.ID))
				return s.view(t, m)
			},
			[]string{"Canceled Tue 8 Dec 2026, 09:00 UTC", "1 succeeded", "9 canceled", "everyone 6 approval Operations"},
		},
		"no window": {
			func(t *testing.T, s scene) *orchestration.View {
				s.fleet = append(s.fleet, orchestration.Runtime{ID: "forgotten"})
				return s.preview(t)
			},
			[]string{"Does not finish without a person", "1 runtime cannot start", "1 No usable window forgotten"},
		},
		"no targets": {
			func(t *testing.T, s scene) *orchestration.View {
				s.fleet, s.spec.Waves = nil, nil
				return s.preview(t)
			},
			[]string{"The targets select no runtime"},
		},
		"one zone": {
			func(t *testing.T, s scene) *orchestration.View {
				s.fleet, s.spec.Waves = s.fleet[:1], nil
				return s.preview(t)
			},
			[]string{"Finishes Wed 9 Dec 2026, 23:30 CET", "Times in Europe/Berlin"},
		},
		"centuries": {
			func(t *testing.T, s scene) *orchestration.View {
				s = upgrade(t, 800)
				s.spec.Waves, s.spec.Estimate = nil, time.Hour
				s.spec.Spacing, s.policy = 365*day, nil
				return s.preview(t)
			},
			[]string{"Finishes Tue 27 May 2825", "In about 798 years"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assertSays(t, draw(t, c.view(t, upgrade(t, 10)), timeline.Options{}), c.want...)
		})
	}
}

func TestAWhatIfIsDrawnAndDeclared(t *testing.T) {
	page := draw(t, upgrade(t, 10).preview(t), timeline.Options{WhatIf: orchestration.WhatIf{
		Failures: []string{"us-009"}, Durations: map[string]time.Duration{"us-009": 3 * time.Hour}, ApprovalDelay: day,
	}})
	assertSays(t, page, "What if: us-009 fails, us-009 takes 3h, each approval takes 24h", "Would pause:", "1 assumed to fail", "9 held")
}

func TestNothingIsWrittenAfterAnError(t *testing.T) {
	var page strings.Builder
	view := upgrade(t, 10).preview(t)
	err := timeline.Write(t.Context(), &page, view, timeline.Options{WhatIf: orchestration.WhatIf{Failures: []string{"nobody"}}})
	require.ErrorIs(t, err, orchestration.ErrInvalid)
	require.ErrorIs(t, timeline.Write(t.Context(), &page, nil, timeline.Options{}), orchestration.ErrInvalid)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, timeline.Write(ctx, &page, view, timeline.Options{}), context.Canceled)
	assert.Empty(t, page.String())

	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	require.ErrorIs(t, timeline.Write(t.Context(), writer, view, timeline.Options{}), io.ErrClosedPipe)
}

func TestAPageStaysUnderAMegabyte(t *testing.T) {
	t.Parallel()
	plain := timeline.Options{}
	for name, c := range map[string]struct {
		page func(t *testing.T) string
		want string
	}{
		"100,000 runtimes": {largePage, "100,000 expected"},
		"own windows":      {func(t *testing.T) string { return draw(t, ownWindows(t, 5000).preview(t), plain) }, "schedules · Asia/Tokyo"},
		"1,000 waves":      {func(t *testing.T) string { return draw(t, manyWaves(t, 1000).preview(t), plain) }, "Waves 25 of 1,000"},
		"long texts":       {func(t *testing.T) string { return draw(t, failingWordily(t), plain) }, "…<<<<"},
		"a window a minute": {func(t *testing.T) string {
			s := upgrade(t, 36)
			s.policy, s.spec.Estimate, s.spec.Spacing = nil, time.Second, day
			for i := range s.fleet {
				s.fleet[i].Windows = []window.Window{window.MustParse("cron * * * * * for 30s")}
			}
			return draw(t, s.preview(t), plain)
		}, "36 expected"},
	} {
		t.Run(name, func(t *testing.T) {
			page := c.page(t)
			t.Log(len(page), "bytes")
			assert.Less(t, len(page), 1_000_000)
			assertSays(t, page, c.want)
		})
	}
}

func TestUsersTextStaysText(t *testing.T) {
	page := draw(t, failingWordily(t), timeline.Options{})
	for _, tag := range []string{"<script", "<img", "<b>first"} {
		assert.NotContains(t, page, tag)
	}

	s := upgrade(t, 1)
	s.spec.Waves = nil
	page = draw(t, s.view(t, s.live(t, 4*day, func(string) string { return "one\ntwo\u202eeerht" })), timeline.Options{})
	assertSays(t, page, "eu-000: one two\ufffdeerht")
}

// BenchmarkWrite draws a page from a forecast that is at hand, and reports its size.
func BenchmarkWrite(b *testing.B) {
	for name, build := range map[string]func(testing.TB, int) scene{"shared windows": upgrade, "own windows": ownWindows} {
		b.Run(name, func(b *testing.B) {
			view := build(b, 100_000).preview(b)
			f, err := view.Forecast(b.Context(), orchestration.WhatIf{})
			require.NoError(b, err)
			var page string
			for b.Loop() {
				page = draw(b, view, timeline.Options{Forecast: &f})
			}
			require.Less(b, len(page), 1_000_000)
			b.ReportMetric(float64(len(page)), "page-bytes")
		})
	}
}
