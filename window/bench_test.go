package window_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

// scattered returns times in no order, from ten years.
func scattered() []time.Time {
	random := rand.New(rand.NewPCG(1, 1))
	times := make([]time.Time, 4096)
	for i := range times {
		times[i] = at("2026-01-01").Add(time.Duration(random.Int64N(int64(10 * 365 * 24 * time.Hour))))
	}
	return times
}

func BenchmarkNext(b *testing.B) {
	times := scattered()
	run := func(name string, next func(time.Time)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				next(times[i%len(times)])
			}
		})
	}
	ours := func(name string, need time.Duration, allow string, deny ...string) {
		s := window.NewSchedule(windows(allow), windows(deny...))
		run(name, func(t time.Time) { s.Next(t, need) })
	}
	peer, err := cron.ParseStandard("CRON_TZ=Europe/Berlin 0 22 * * 6")
	require.NoError(b, err)
	run("robfig", func(t time.Time) { peer.Next(t) })
	const weekly = "Sat 22:00-04:00 Europe/Berlin"
	ours("weekly", 0, weekly)
	list := windows(weekly)
	run("weekly, first call on a new schedule", func(t time.Time) { window.NewSchedule(list, nil).Next(t, 0) })
	ours("always", 0, "always")
	ours("always but a yearly freeze", 0, "always", "Dec 21..Jan 3 Europe/Berlin")
	ours("never long enough", 8*time.Hour, weekly)
}

func numbered(n int, text func(i int) string) (list []window.Window) {
	for i := range n {
		list = append(list, window.MustParse(text(i)))
	}
	return list
}

// BenchmarkWorstSearch has a new calculator look through ten years in vain.
func BenchmarkWorstSearch(b *testing.B) {
	seconds := func(i int) string { return time.Unix(int64(i), 0).UTC().Format("15:04:05") }
	zones := []string{"Europe/Berlin", "America/Santiago", "Asia/Beirut", "Australia/Lord_Howe"}
	for _, c := range []struct {
		name        string
		allow, deny []window.Window
	}{
		{"every minute, frozen every minute", windows("cron * * * * * for 1m"), windows("cron * * * * * for 1m")},
		{"every minute, with gaps", windows("cron * * * * * for 30s"), windows("cron * * * * * for 1s Asia/Beirut")},
		{"5,000 daily freezes", windows("always"), numbered(5000, func(i int) string { return seconds(17*i) + " for 1s" })},
		{"50,000 dated freezes", windows("always"), numbered(50_000, func(i int) string {
			return at("2026-01-01").AddDate(0, 0, i/10).Format(time.DateOnly) + " " + seconds(i%10*8000) + " for 1m"
		})},
		{"5,000 yearly freezes", windows("always"), numbered(5000, func(i int) string {
			return at("2026-01-01").AddDate(0, 0, i).Format("Jan 2..") + at("2026-01-01").AddDate(0, 0, i+i/365).Format("Jan 2 ") + zones[i%4]
		})},
		{"5,000 monthly freezes", windows("always"), numbered(5000, func(i int) string {
			return fmt.Sprintf("day %d +%dd %s for 1s %s", 1+i%28, i/28, seconds(17*i), zones[i%4])
		})},
	} {
		b.Run(c.name, func(b *testing.B) {
			p, err := window.NewPolicy(window.PolicySpec{Zone: "Europe/Berlin", Default: c.allow, Deny: c.deny})
			require.NoError(b, err)
			for b.Loop() {
				_, ok := window.NewCalculator(p, nil).Schedule(window.Runtime{}).Next(at("2026-06-10"), 60*24*time.Hour)
				require.False(b, ok)
			}
		})
	}
}

// BenchmarkFleet applies 1,000 rules to 100,000 runtimes.
func BenchmarkFleet(b *testing.B) {
	for _, c := range []struct {
		name, key, pattern string
	}{
		{"a unique label that no rule looks at", "region", "^region-%d$"},
		{"the same, with patterns that are not literals", "region", `^\w+-%d$`},
		{"a unique label that every rule looks at", "account", "^account-%d$"},
	} {
		b.Run(c.name, func(b *testing.B) {
			spec := window.PolicySpec{Zone: "Europe/Berlin", Deny: windows("Dec 21..Jan 3"), Default: windows("Sun")}
			for i := range 1000 {
				spec.Rules = append(spec.Rules, window.Rule{
					Match: map[string]string{c.key: fmt.Sprintf(c.pattern, i), "plan": "azure|aws"},
					Allow: windows(fmt.Sprintf("Sat %s for 4h", hhmm(i))),
				})
			}
			p, err := window.NewPolicy(spec)
			require.NoError(b, err)
			fleet := make([]window.Runtime, 100_000)
			for i := range fleet {
				fleet[i].Labels = map[string]string{"plan": "aws", "region": fmt.Sprint("region-", i%1000), "account": fmt.Sprint("account-", i)}
			}
			now := at("2026-06-10")
			b.ReportAllocs()
			for b.Loop() {
				calculator := window.NewCalculator(p, nil)
				for _, r := range fleet {
					if _, ok := calculator.Schedule(r).Next(now, time.Hour); !ok {
						b.Fatal("no window")
					}
				}
			}
		})
	}
}
