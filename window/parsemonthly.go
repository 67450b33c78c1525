package window

import "math/bits"

// ordinalAhead returns n if "nth" comes next, 0 if "last" does, and otherwise -1.
func (s *scanner) ordinalAhead() int {
	return ordinalNames.find(s.peek(func(c byte) bool { return isDigit(c) || isLetter(c) }))
}

// monthly reads "day 1..5" or "1st,3rd Mon", then perhaps "of Nov" and "+1d".
func (s *scanner) monthly() days {
	var d days
	if s.accept("day") {
		d.numbers = s.dayNumbers()
	} else {
		s.nths(&d)
	}
	d.months = s.ofMonths()
	d.shift, _ = s.dayShift()
	s.refuseGluedOffset()
	return d
}

// dayNumbers reads "1..5,15" as days.numbers has it.
func (s *scanner) dayNumbers() (set uint32) {
	for {
		first := s.dayNumber()
		last := first
		if s.attempt(func() bool { return s.accept("..", "to") && s.atDayNumber() }) {
			last = s.dayNumber()
		}
		switch {
		case max(first, last) > 31:
			s.failf("no month has a day %d", max(first, last))
		case last < first:
			s.failf(`the days end before they begin: across a month's end, write "day %d..31,1..%d"`, first, last)
		}
		for n := first; n <= last; n++ {
			set |= 1 << n
		}
		if !s.attempt(func() bool { return s.acceptAnd() && s.atDayNumber() }) {
			return set
		}
	}
}

// atDayNumber tells the 15 of "day 1, 15" from that of "day 1, 15:00-17:00".
func (s *scanner) atDayNumber() bool { return s.looksLike("9") && s.clockAhead() == nil }

// nths reads "1st,3rd Mon", "first day" or "last day".
func (s *scanner) nths(d *days) {
	var ordinals uint32
	for more := true; more; {
		n := s.ordinalAhead()
		s.accept(ordinalNames[n]...)
		ordinals |= 1 << n
		more = s.attempt(func() bool { return s.acceptAnd() && s.ordinalAhead() >= 0 })
	}
	const last, first = 1 << 0, 1 << 1
	if (ordinals == last || ordinals == first) && s.accept("day") {
		d.numbers = ordinals
		return
	}
	weekday := int(s.weekday())
	for ; ordinals != 0; ordinals &= ordinals - 1 {
		d.nths |= 1 << (7*bits.TrailingZeros32(ordinals) + weekday)
	}
}

// ofMonths reads "of the month" or "of Mar,Sep", if it comes next.
func (s *scanner) ofMonths() (set uint16) {
	if !s.accept("of") || s.accept("the month", "every month", "each month") {
		return allMonths
	}
	for {
		month := monthNames.find(s.word())
		if month < 0 {
			s.want(`a month or "the month" after "of"`)
			return 0
		}
		s.takeWord()
		set |= 1 << month
		if !s.attempt(func() bool { return s.acceptAnd() && monthNames.find(s.word()) >= 0 }) {
			return set
		}
	}
}

// dayShift reads "+4d" or "-2 days", if it comes next.
func (s *scanner) dayShift() (shift date, ok bool) {
	ahead := *s
	back := ahead.looksLike("-")
	if !ahead.accept("+", "-") {
		return 0, false
	}
	n := ahead.number()
	if n < 0 || !ahead.accept("d", "days", "day") {
		return 0, false
	}
	*s = ahead
	if back {
		return -date(n), true
	}
	return date(n), true
}
