package window_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

func many(n int, text func(i int) string) (list []window.Window) {
	for i := range n {
		list = append(list, window.MustParse(text(i)))
	}
	return list
}

func TestOwnWindowsThatAreTooDenseAreRefused(t *testing.T) {
	dense := many(2, func(i int) string { return fmt.Sprintf("cron * * * * * for 1s +00:%02d", i) })
	for _, r := range []window.Runtime{
		{Windows: dense},
		{Freezes: dense},
		{Windows: dense[:1], Freezes: dense[1:]},
		{Windows: many(1000, func(i int) string { return "01:00 for 1s +" + hhmm(i) })},
	} {
		assert.ErrorContains(t, r.Validate(), "too dense to search: the limit is about 1800 separate spans a day")
	}
	for _, r := range []window.Runtime{
		{},
		{Windows: dense[:1], Freezes: windows("Dec 21..Jan 3", "Mon-Fri 08:00-18:00")},
		{Windows: windows("cron * * * * * for 1m", "Sat"), Freezes: windows("cron * 9-17 * * * for 1m")},
		{Freezes: many(3000, func(i int) string { return at("2026-01-01").AddDate(0, 0, i).Format("2006-01-02") })},
	} {
		assert.NoError(t, r.Validate())
	}
}

func TestValidatingAnOrdinaryRuntimeAllocatesNothing(t *testing.T) {
	r := window.Runtime{Windows: windows("Sat 22:00-04:00", "cron 0 2 * * 3 for 2h"), Freezes: windows("Dec 25")}
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = r.Validate() }))
}

// BenchmarkSlowestOwnWindows searches ten years, in vain, under the densest own
// windows that are accepted.
func BenchmarkSlowestOwnWindows(b *testing.B) {
	var r window.Runtime
	for i := 0; r.Validate() == nil; i++ {
		r.Windows = append(r.Windows, window.MustParse(fmt.Sprintf("cron %d * * * * for 1s Europe/Berlin", i%60)),
			window.MustParse(fmt.Sprintf("%s:30 for 1s Europe/Berlin", hhmm(i))))
		r.Freezes = append(r.Freezes, window.MustParse(fmt.Sprintf("cron %d 0-11 * * * for 1s America/Santiago", i%60)))
	}
	r.Windows, r.Freezes = r.Windows[:len(r.Windows)-2], r.Freezes[:len(r.Freezes)-1]
	for b.Loop() {
		_, ok := window.NewCalculator(nil, nil).Schedule(r).Next(at("2026-06-10"), time.Hour)
		require.False(b, ok)
	}
}
