package window

import (
	"cmp"
	"slices"
	"time"
)

// micros is a length of time in microseconds, or an instant or wall-clock
// reading as that length since 1970. Nanoseconds would end in the year 2262.
type micros int64

const (
	second micros = 1e6
	minute        = 60 * second
	hour          = 60 * minute
	day           = 24 * hour
	week          = 7 * day

	// forever is beyond any time asked about, and safe to add to.
	forever micros = 1 << 61
)

// instant rounds t down. It clamps t to some 35,000 years around 1970.
func instant(t time.Time) micros {
	const bound = 1 << 40
	return micros(min(max(t.Unix(), -bound), bound))*second + micros(t.Nanosecond()/1000)
}

// instantUp rounds t up.
func instantUp(t time.Time) micros { return instant(t) + length(time.Duration(t.Nanosecond()%1000)) }

// length rounds d up, and takes a negative one as none.
func length(d time.Duration) micros {
	if d <= 0 {
		return 0
	}
	return micros((d-1)/time.Microsecond) + 1
}

func (m micros) time() time.Time { return time.UnixMicro(int64(m)).UTC() }

func (m micros) duration() time.Duration { return time.Duration(m) * time.Microsecond }

// date is the day on which a wall-clock reading falls.
func (m micros) date() date {
	if m < 0 {
		m -= day - 1
	}
	return date(m / day)
}

// interval includes its begin and not its end.
type interval struct{ begin, end micros }

// intervals are in order, and neither overlap nor touch.
type intervals []interval

// add appends an interval that begins no earlier than the last, joining the two
// if they meet.
func (list intervals) add(next interval) intervals {
	if next.begin >= next.end {
		return list
	}
	if n := len(list) - 1; n >= 0 && next.begin <= list[n].end {
		list[n].end = max(list[n].end, next.end)
		return list
	}
	return append(list, next)
}

// addShifted adds the parts of more that lie in bounds once they are shifted.
func (list intervals) addShifted(more intervals, shift micros, bounds interval) intervals {
	for _, i := range more.after(bounds.begin - shift) {
		if i.begin+shift >= bounds.end {
			break
		}
		list = list.add(interval{i.begin + shift, i.end + shift}.within(bounds))
	}
	return list
}

// within returns the part of i that lies in bounds, which may be empty.
func (i interval) within(bounds interval) interval {
	return interval{max(i.begin, bounds.begin), min(i.end, bounds.end)}
}

// join sorts loose intervals in place, and returns their union.
func join(loose []interval) (list intervals) {
	slices.SortFunc(loose, func(a, b interval) int { return cmp.Or(cmp.Compare(a.begin, b.begin), cmp.Compare(b.end, a.end)) })
	for _, i := range loose {
		list = list.add(i)
	}
	return list
}

// after returns the intervals that end after t.
func (list intervals) after(t micros) intervals {
	low, high := 0, len(list)
	for low < high {
		if mid := (low + high) / 2; list[mid].end > t {
			high = mid
		} else {
			low = mid + 1
		}
	}
	return list[low:]
}

func (list intervals) plus(other intervals) intervals {
	if len(list) == 0 {
		return other
	}
	if len(other) == 0 {
		return list
	}
	sum := make(intervals, 0, len(list)+len(other))
	for len(list)+len(other) > 0 {
		if len(list) == 0 || len(other) > 0 && other[0].begin < list[0].begin {
			sum, other = sum.add(other[0]), other[1:]
		} else {
			sum, list = sum.add(list[0]), list[1:]
		}
	}
	return sum
}

func (list intervals) minus(cuts intervals) intervals {
	if len(cuts) == 0 {
		return list
	}
	rest := make(intervals, 0, len(list)+len(cuts))
	for _, i := range list {
		for len(cuts) > 0 && cuts[0].begin < i.end {
			rest = rest.add(interval{i.begin, cuts[0].begin})
			i.begin = max(i.begin, cuts[0].end)
			if cuts[0].end > i.end {
				break // it may reach into the next one too
			}
			cuts = cuts[1:]
		}
		rest = rest.add(i)
	}
	return rest
}
