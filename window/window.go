package window

import (
	"cmp"
	"fmt"
	"unique"

	"github.com/drydock/drydock/internal/document"
)

// Window is a set of times, such as "Sat 22:00-04:00 Europe/Berlin". It serves
// as an allowed window or as a freeze. Windows are immutable and the size of a
// pointer, and two are == if they have the same canonical text. The zero Window
// is "never".
type Window struct {
	handle unique.Handle[definition]
}

// definition is what a window says, whichever way it was written.
type definition struct {
	form form
	text string
	// format is the lowest stored format whose readers can parse the text.
	format uint8
	days   days
	// times are two instants or, counted from each day's midnight, a begin and a
	// later end. A cron line's are counted from each of its starts.
	times   interval
	elapsed bool // the end is so long after the begin, whatever the clocks do
	cron    cronLine
	zone    *zone // nil leaves it to the policy
	// endZone is set if the end is a time of day in another zone than the begin.
	endZone *zone
}

type form uint8

const (
	neverForm form = iota
	alwaysForm
	instantsForm
	daysForm
	cronForm
)

var (
	wholeDay = interval{0, day}
	always   = definition{form: alwaysForm, times: interval{-forever, forever}}.window()
)

func (d definition) window() Window {
	if d.form == neverForm {
		return Window{}
	}
	if !d.applyUntil() {
		return Window{}
	}
	d.text, d.format = d.canonical(), d.storedFormat()
	return Window{unique.Make(d)}
}

// checked is window for what a user wrote. It refuses what only shows once the
// whole of it is known.
func (d definition) checked() (Window, error) {
	w := d.window()
	switch {
	case w == Window{} && d.form != neverForm:
		return w, fmt.Errorf("the rule never occurs: in %s, its UNTIL is before its first begin", cmp.Or(d.zone, utc).name)
	case len(w.String()) > maxText:
		return Window{}, fmt.Errorf("the window's canonical text is longer than the limit of %d bytes", maxText)
	}
	return w, nil
}

func (w Window) definition() definition {
	if w == (Window{}) {
		return definition{text: "never", format: firstFormat}
	}
	return w.handle.Value()
}

func (d *definition) recurs() bool { return d.form == daysForm || d.form == cronForm }

// in gives z to a window that needs a zone and has none.
func (w Window) in(z *zone) Window {
	d := w.definition()
	if !d.recurs() || d.zone != nil {
		return w
	}
	d.zone = z
	return d.window()
}

// In returns the window in the named zone, if it needs a zone and names none.
// Any other window is returned as it is.
func (w Window) In(zone string) (Window, error) {
	d := w.definition()
	if !d.recurs() || d.zone != nil {
		return w, nil
	}
	var err error
	if d.zone, err = parseZone(tidy(zone)); err != nil {
		return Window{}, err
	}
	return d.checked()
}

// Parse reads a window's text form, which the package comment describes. It
// refuses anything that it would have to guess at, and what can never occur.
func Parse(text string) (Window, error) {
	d, err := parseText(text)
	if err != nil {
		return Window{}, err
	}
	return d.checked()
}

// MustParse is [Parse] for constants in a program. It panics on an error.
func MustParse(text string) Window {
	w, err := Parse(text)
	if err != nil {
		panic(fmt.Sprintf("window.MustParse(%q): %v", text, err))
	}
	return w
}

// String returns the canonical text, which parses back to the same window. A
// window that was written without a zone stays without.
func (w Window) String() string { return w.definition().text }

// MarshalText writes the canonical text.
func (w Window) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText reads the text form.
func (w *Window) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*w = parsed
	}
	return err
}

// UnmarshalJSON reads the text form or the object form. It refuses null, which
// in a list of freezes would silently be one freeze less.
func (w *Window) UnmarshalJSON(data []byte) error {
	var parsed Window
	if err := document.Decode(data, func(v document.Value) { parsed = readWindow(v) }); err != nil {
		return problemsOf(err)
	}
	*w = parsed
	return nil
}

// clockTime is a time of day, which may have a zone of its own.
type clockTime struct {
	at   micros
	zone *zone
}

// fromTo sets the times so that the end is the first occurrence of its time
// after the begin. A time without a zone takes the other's.
func (d *definition) fromTo(begin, end clockTime) {
	if d.zone = begin.zone; begin.zone == nil {
		d.zone = end.zone
	} else if end.zone != nil && end.zone != begin.zone {
		if !begin.zone.fixed || !end.zone.fixed {
			d.times, d.endZone = interval{begin.at, end.at % day}, end.zone
			return
		}
		end.at += begin.zone.offset - end.zone.offset
	}
	d.times = interval{begin.at, begin.at + wrap(end.at-begin.at, day)}
}

// wrap brings a length into (0, cycle].
func wrap(length, cycle micros) micros { return ((length-1)%cycle+cycle)%cycle + 1 }
