package window

import (
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"

	"github.com/drydock/drydock/internal/document"
)

// cronLine is when a cron line starts on each of its days.
type cronLine struct {
	fields         string // canonical
	minutes, hours uint64
}

func (c cronLine) count() int { return bits.OnesCount64(c.minutes) * bits.OnesCount64(c.hours) }

// mayCountFromOne reports whether the line has a "?" and a numbered weekday. It
// was then probably copied from AWS or Quartz, where Sunday is 1.
func (c cronLine) mayCountFromOne() bool {
	return strings.Contains(c.fields, "?") && numberedWeekday.MatchString(c.fields)
}

// numberedWeekday finds a digit in the last field that is not a step or an ordinal.
var numberedWeekday = regexp.MustCompile(` (\S*[,-])?\d\S*$`)

var cronShorthands = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

// cronWindow reads what follows "cron".
func (s *scanner) cronWindow() definition {
	d := s.cronLine()
	if !s.accept("for") {
		s.failf(`a cron line needs a length, as in "cron 0 2 * * 7 for 2h"`)
	}
	d.times.end = s.duration()
	s.fail(d.setZone(s.zone()))
	return d
}

// setZone gives the window a zone, unless it has another already.
func (d *definition) setZone(z *zone) error {
	switch {
	case d.zone == nil:
		d.zone = z
	case z != nil && z != d.zone:
		return fmt.Errorf("the window has two zones, %s and %s: keep one", d.zone.name, z.name)
	}
	return nil
}

var spacedSeparator = regexp.MustCompile(` ?([,-]) ?`)

// cronLine reads the fields and a zone before them, up to "for" or the end.
func (s *scanner) cronLine() definition {
	d := definition{form: cronForm, elapsed: true}
	if s.accept("(", "cron(") {
		s.awsCron(&d)
		return d
	}
	if s.accept("CRON_TZ=", "TZ=") {
		var err error
		d.zone, err = parseZone(s.field())
		s.fail(err)
	}
	var fields []string
	for s.rest != "" && s.word() != "for" {
		fields = append(fields, s.field())
	}
	line := strings.ToUpper(strings.Join(fields, " "))
	if len(fields) > 5 {
		line = spacedSeparator.ReplaceAllString(line, "$1")
	}
	if d.cron.fields = line; strings.HasPrefix(line, "@") {
		d.cron.fields = strings.ToLower(line)
		if line = cronShorthands[d.cron.fields]; strings.HasPrefix(d.cron.fields, "@every") {
			s.failf(`@every does not say from when it counts: use fields, such as "0 */6 * * *"`)
		} else if line == "" {
			s.failf("unknown cron shorthand %s (want @hourly, @daily, @weekly, @monthly or @yearly)", document.Quote(d.cron.fields))
		}
	}
	if s.err == nil {
		s.fail(d.setCronFields(strings.Fields(line)))
	}
	return d
}

func (d *definition) setCronFields(fields []string) error {
	if len(fields) != len(cronFields) {
		return fmt.Errorf(`a cron line has 5 fields (minute, hour, day, month, weekday) and then "for" and a length, but this has %d fields`, len(fields))
	}
	var sets [len(cronFields)]uint64
	for i, field := range cronFields {
		for item := range strings.SplitSeq(fields[i], ",") {
			if field.option == cron.Dom && item == "L" {
				d.days.numbers |= 1
			} else if nth, ok := nthWeekday(item); field.option == cron.Dow && ok {
				d.days.nths |= nth
			} else if set, ok := field.parse(item); ok {
				sets[i] |= set
			} else {
				return fmt.Errorf("cron's %s cannot be %s: want *, values from %d to %d, ranges, and steps of at most %d",
					field.name, document.Quote(fields[i]), field.low, field.high, field.size())
			}
		}
	}
	d.cron.minutes, d.cron.hours, d.days.months = sets[0]&^cronStar, sets[1]&^cronStar, uint16(sets[3])
	d.days.numbers, d.days.weekdays = d.days.numbers|uint32(sets[2]), uint8(sets[4])
	// Cron takes a date that fits either field, unless one of them is a star.
	if sets[2]&cronStar != 0 {
		d.days.numbers = 0
	} else if sets[4]&cronStar != 0 {
		d.days.weekdays, d.days.nths = 0, 0
	}
	if d.days.nths == 0 && d.days.count(dateOf(leapYear, 1, 1), dateOf(leapYear, 12, 31)) == 0 {
		return fmt.Errorf("the cron line never occurs: month %s has no day %s", fields[3], fields[2])
	}
	return nil
}

// cronStar is the bit that robfig/cron sets for a field that is not restricted.
const cronStar = 1 << 63

type cronField struct {
	name      string
	option    cron.ParseOption
	low, high int
	names     spellings
	set       func(*cron.SpecSchedule) uint64
}

var cronFields = [...]cronField{
	{"minute", cron.Minute, 0, 59, nil, func(s *cron.SpecSchedule) uint64 { return s.Minute }},
	{"hour", cron.Hour, 0, 23, nil, func(s *cron.SpecSchedule) uint64 { return s.Hour }},
	{"day of the month", cron.Dom, 1, 31, nil, func(s *cron.SpecSchedule) uint64 { return s.Dom }},
	{"month", cron.Month, 1, 12, monthNames, func(s *cron.SpecSchedule) uint64 { return s.Month }},
	{"weekday", cron.Dow, 0, 6, weekdayNames, func(s *cron.SpecSchedule) uint64 { return s.Dow }},
}

func (f cronField) size() int { return f.high - f.low + 1 }

var (
	cronItemSyntax = regexp.MustCompile(`^(?:[*?]|(\d\d?|[A-Z]+)(?:-(\d\d?|[A-Z]+))?)(?:/(\d\d?))?$`)
	cronNthSyntax  = regexp.MustCompile(`^(\d|[A-Z]+)(?:L|#([1-5]))$`)
)

// parse reads one item of a list. It lets through to robfig/cron only what that
// reads rightly, and itself unrolls a range that wraps, such as 22-2 or FRI-SUN.
func (f cronField) parse(item string) (set uint64, ok bool) {
	m := cronItemSyntax.FindStringSubmatch(item)
	if m == nil {
		return 0, false
	}
	step, suffix := 1, ""
	if m[3] != "" {
		step, _ = strconv.Atoi(m[3])
		suffix = "/" + m[3]
	}
	from, fromOK := f.value(m[1])
	to, toOK := f.value(m[2])
	switch {
	case step < 1 || step > f.size() || m[1] != "" && !fromOK || m[2] != "" && !toOK:
		return 0, false
	case m[1] == "":
	case m[2] == "" && m[1] == "7" && f.option == cron.Dow:
		item = "0"
	case m[2] == "":
		item = strconv.Itoa(from) + suffix
	case f.option == cron.Dow && m[2] == "7" && m[1] != "7" && from == 0:
		item = "0-6" + suffix
	case from <= to:
		item = fmt.Sprintf("%d-%d%s", from, to, suffix)
	default:
		for n := from; n <= to+f.size(); n += step {
			set |= 1 << (f.low + (n-f.low)%f.size())
		}
		return set, true
	}
	schedule, err := cron.NewParser(f.option).Parse(item)
	if err != nil {
		return 0, false
	}
	return f.set(schedule.(*cron.SpecSchedule)), true
}

// value reads a number or a name. Weekday 7 is Sunday.
func (f cronField) value(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	if err != nil {
		n = f.names.find(text)
	} else if f.option == cron.Dow && n == 7 {
		n = 0
	}
	return n, f.low <= n && n <= f.high
}

// nthWeekday reads "TUE#2" or "5L" as a bit of days.nths.
func nthWeekday(item string) (uint64, bool) {
	m := cronNthSyntax.FindStringSubmatch(item)
	if m == nil {
		return 0, false
	}
	weekday, ok := cronFields[4].value(m[1])
	if !ok {
		return 0, false
	}
	n, _ := strconv.Atoi(m[2])
	return 1 << (7*n + weekday), true
}
