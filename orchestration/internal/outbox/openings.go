package outbox

import (
	"time"

	"github.com/drydock/drydock/strategy"
)

// Openings remembers when each wave opens, for those of which that is known. An
// operation is announced once its wave's opening is. The zero Openings knows of none.
type Openings struct {
	waves *strategy.Waves
	times []time.Time
}

// Of returns when a wave opens, and whether that is known.
func (o *Openings) Of(wave int) (opens time.Time, known bool) {
	if wave >= len(o.times) {
		return time.Time{}, false
	}
	return o.times[wave], true
}

// Update asks the strategy, and returns the first wave whose opening is news, if
// there is one. Given another strategy than before, all that it knows is news.
func (o *Openings) Update(waves *strategy.Waves) (first int, news bool) {
	if o.waves != waves {
		*o = Openings{waves: waves}
	}
	// The waves before the current one have opened, which cannot change.
	for wave := min(len(o.times), waves.Checkpoint().Wave); ; wave++ {
		opens, known := waves.Opens(wave)
		switch {
		case !known:
			o.times = o.times[:min(wave, len(o.times))]
			return first, news
		case wave == len(o.times):
			o.times = append(o.times, opens)
		case opens.IsZero() || opens.Equal(o.times[wave]):
			continue // It has opened as foreseen, or is still to.
		default:
			o.times[wave] = opens
		}
		if !news {
			first = wave
			news = true
		}
	}
}
