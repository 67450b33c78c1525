package window

import "math/bits"

// The stored formats. The first release wrote format 1.
const (
	firstFormat = 1
	// secondFormat added rules, "from" and "except", lists of a month's days,
	// "of" a month, wall-clock ends on a later date, and a policy's guards.
	secondFormat = 2
)

// StoredFormat returns the lowest stored format that can hold the window: 1 if
// the first release of drydock can read its canonical text, and otherwise 2.
func (w Window) StoredFormat() int { return int(w.definition().format) }

// StoredFormat returns the lowest stored format that can hold the policy, as
// [Window.StoredFormat] does for a window.
func (p *Policy) StoredFormat() int {
	if p == nil {
		return firstFormat
	}
	return int(max(p.format, firstFormat))
}

func (d *definition) storedFormat() uint8 {
	if d.form == daysForm && (!d.days.inFirstFormat() || d.overADay() && !d.endsOnWeekday()) {
		return secondFormat
	}
	return firstFormat
}

// inFirstFormat is for days that did not come from a cron line.
func (d *days) inFirstFormat() bool {
	switch {
	case d.kind == ruleDays || d.hasStart || d.except != "":
		return false
	case d.kind == patternDays:
		return d.months == allMonths && bits.OnesCount32(d.numbers) <= 1 && bits.OnesCount64(d.nths) <= 1
	}
	return true
}

func (p *Policy) storedFormat() uint8 {
	if len(p.guards) > 0 || len(p.down) > 0 {
		return secondFormat
	}
	format := max(highestFormat(p.deny), p.fallback.storedFormat())
	for _, r := range p.rules {
		format = max(format, highestFormat(r.deny), r.grant.storedFormat())
	}
	return format
}

func (g *grant) storedFormat() uint8 {
	switch {
	case g == nil:
		return firstFormat
	case g.partial.days != nil && !g.partial.days.inFirstFormat():
		return secondFormat
	}
	return highestFormat(g.allow)
}

func highestFormat(list []placed) uint8 {
	format := uint8(firstFormat)
	for _, w := range list {
		format = max(format, w.definition().format)
	}
	return format
}
