package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/ical"
	"github.com/drydock/drydock/window"
)

var calendarFormat = format[*ical.Calendar]{
	limit:   maxDocumentSize,
	prepare: unfold,
	parse:   func(_ string, text []byte) (*ical.Calendar, error) { return ical.Parse(text) },
}

// unfold joins a calendar's folded lines. That must come before decoding, since
// programs fold lines in the middle of a character.
func unfold(data []byte) []byte {
	if bytes.IndexByte(data, 0) >= 0 {
		return data // It is UTF-16, which the calendar's parser unfolds once it is decoded.
	}
	for _, lineBreak := range []string{"\r\n ", "\r\n\t", "\n ", "\n\t"} {
		data = bytes.ReplaceAll(data, []byte(lineBreak), nil)
	}
	return data
}

// calendarOpener gives the calendar that a policy names.
type calendarOpener func(name string) (*ical.Calendar, error)

// windows opens each calendar once, and works out its windows once for each zone.
func (open calendarOpener) windows() window.Calendars {
	type request struct{ name, zone string }
	calendars := map[string]*ical.Calendar{}
	answers := map[request]parsedWindows{}
	read := func(name, zone string) (_ []window.Window, err error) {
		if calendars[name] == nil {
			if calendars[name], err = open(name); err != nil {
				return nil, err
			}
		}
		windows, err := calendars[name].Windows(zone)
		if err != nil {
			return nil, errors.New(name + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+name+": "))
		}
		return windows, nil
	}
	return func(name, zone string) ([]window.Window, error) {
		answer, ok := answers[request{name, zone}]
		if !ok {
			answer.windows, answer.err = read(name, zone)
			answers[request{name, zone}] = answer
		}
		return answer.windows, answer.err
	}
}

// calendarsBeside finds calendars relative to a policy's file.
func calendarsBeside(policyPath string, load func(path string) (*ical.Calendar, error)) calendarOpener {
	return func(name string) (*ical.Calendar, error) {
		if strings.Contains(name, "://") {
			return nil, fmt.Errorf("%s is an address, and a calendar must be a file: download it beside the policy", document.Quote(name))
		}
		if filepath.IsAbs(name) {
			return load(name)
		}
		return load(filepath.Join(filepath.Dir(policyPath), name))
	}
}

func noCalendarFiles(name string) (*ical.Calendar, error) {
	return nil, fmt.Errorf("a policy that came from a reader opens no file, so it cannot have the calendar %s: "+
		"load the policy from a file, or put both in one ConfigMap", document.Quote(name))
}

// calendarsIn finds calendars under the keys of a ConfigMap.
func calendarsIn(configMap *document.Node) calendarOpener {
	return func(name string) (*ical.Calendar, error) {
		var keys []string
		for _, data := range childrenNamed(configMap, "data") {
			for _, entry := range data.Children {
				if entry.Key == name {
					return calendarFormat.read(name, strings.NewReader(entry.Text))
				}
				keys = append(keys, entry.Key)
			}
		}
		return nil, fmt.Errorf("the ConfigMap's data has no key %s%s", document.Quote(name), onlyNear(name, keys))
	}
}

// policyFollower follows a policy's file, and the calendars that it names.
type policyFollower struct {
	file *follower[*policyFile]
	turn turn

	// The latest policy or its error, and what it was made from.
	policy    *window.Policy
	err       error
	source    *policyFile
	calendars []followedCalendar
}

type followedCalendar struct {
	file *follower[*ical.Calendar]
	// used is what the latest policy got, and nil if that was an error.
	used *ical.Calendar
}

func (f *policyFollower) current(ctx context.Context) (*window.Policy, error) {
	if err := f.turn.take(ctx); err != nil {
		return nil, err
	}
	defer f.turn.release()
	source, err := f.file.current(ctx)
	if err != nil {
		return nil, err
	}
	outdated := func(c followedCalendar) bool {
		now, err := c.file.current(ctx)
		return err != nil || now != c.used
	}
	if source != f.source || slices.ContainsFunc(f.calendars, outdated) {
		f.read(ctx, source)
	}
	if f.err != nil && ctx.Err() != nil {
		return nil, ctx.Err() // The wait for a calendar was cut short, which is no fault of the policy.
	}
	return f.policy, f.err
}

func (f *policyFollower) read(ctx context.Context, source *policyFile) {
	known := f.calendars
	f.source, f.calendars = source, nil
	f.policy, f.err = source.policy(calendarsBeside(f.file.path, func(path string) (_ *ical.Calendar, err error) {
		c := followedCalendar{file: follow(path, calendarFormat)}
		if i := slices.IndexFunc(known, func(k followedCalendar) bool { return k.file.path == path }); i >= 0 {
			c.file = known[i].file
		}
		c.used, err = c.file.current(ctx)
		f.calendars = append(f.calendars, c)
		return c.used, err
	}))
}
