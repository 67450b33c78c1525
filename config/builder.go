package config

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

const (
	maxNameSize   = 255
	maxLabelsSize = 64 << 10
	// maxFleetFaults stops a million rows with the same fault from being listed.
	maxFleetFaults = 100
	// maxShared bounds each table of values that runtimes share, for columns in
	// which no value repeats.
	maxShared = 1 << 16
)

// fleetBuilder gathers runtimes from any format, one value at a time, and
// shares among them whatever is equal.
type fleetBuilder struct {
	file    string
	fields  fieldList
	listing *listing // the tool whose output this is, once that is known

	fleet      orchestration.Fleet
	faults     document.Faults
	lines      map[string]int32 // of each ID
	headings   map[string]string
	passedOver []string
	withoutID  int // objects so far that had no ID

	texts                 map[string]string
	columns, labelColumns map[string]column
	labelSets             map[string]map[string]string
	windows, objects      map[string]parsedWindows

	// The runtime being read.
	next   orchestration.Runtime
	zone   string
	labels []labelValue
	seen   columnSet
	key    []byte
}

type labelValue struct {
	key, canonicalKey, value string
	rank                     rank
}

func newFleetBuilder(file string, fields []Field) (*fleetBuilder, error) {
	list, err := newFieldList(fields)
	return &fleetBuilder{
		file: file, fields: list,
		lines: map[string]int32{}, headings: map[string]string{},
		texts: map[string]string{}, columns: map[string]column{}, labelColumns: map[string]column{},
		labelSets: map[string]map[string]string{}, windows: map[string]parsedWindows{}, objects: map[string]parsedWindows{},
		seen: columnSet{},
	}, err
}

// inventory returns what was read, or all that is wrong with it.
func (b *fleetBuilder) inventory() (*Inventory, error) {
	for _, f := range b.fields {
		if !f.found && len(b.fleet) > 0 && len(b.faults) == 0 {
			return nil, faultf(0, "%s: no runtime has this path", fieldFlag(f.Name, f.Path))
		}
	}
	switch {
	case b.withoutID > 1 && len(b.fleet) == 0:
		return nil, b.faults[:1] // The first says how to name the ID, and the others would only repeat it.
	case b.givenUp():
		return nil, append(b.faults[:maxFleetFaults], document.Fault{Message: fmt.Sprintf("stopped after %d faults", maxFleetFaults)})
	case len(b.faults) > 0:
		return nil, b.faults
	case len(b.fleet) < cap(b.fleet)/2:
		b.fleet = slices.Clone(b.fleet) // Most of the lines were empty.
	}
	return &Inventory{File: b.file, Fleet: b.fleet, headings: b.headings, passedOver: b.passedOver}, nil
}

func (b *fleetBuilder) failf(line int, place, format string, args ...any) {
	b.faults = append(b.faults, document.Fault{Line: line, Place: place, Message: fmt.Sprintf(format, args...)})
}

func (b *fleetBuilder) fail(err error) { b.faults = append(b.faults, faultsOf(err)...) }

func (b *fleetBuilder) givenUp() bool { return len(b.faults) >= maxFleetFaults }

// set gives the next runtime a value.
func (b *fleetBuilder) set(c column, value string) error {
	if value = trim(value); value == "" {
		return nil
	}
	switch c.role {
	case idRole:
		b.next.ID = strings.Clone(value)
		return checkName(value)
	case zoneRole:
		b.zone = value
	case windowRole, freezeRole:
		return b.addWindows(c.role, shared(b.windows, value, parseWindows))
	case labelRole:
		return b.addLabel(c, value)
	}
	return nil
}

func (b *fleetBuilder) addWindows(r role, parsed parsedWindows) error {
	list := &b.next.Windows
	if r == freezeRole {
		list = &b.next.Freezes
	}
	if *list == nil {
		*list = parsed.windows // Runtimes that are alike share it.
	} else {
		*list = slices.Concat(*list, parsed.windows)
	}
	return parsed.err
}

func (b *fleetBuilder) addLabel(c column, value string) error {
	b.labels = append(b.labels, labelValue{key: c.key, canonicalKey: c.label, value: fold(value), rank: c.rank})
	if c.heading != "" && b.headings[c.key] == "" {
		b.headings[c.key] = c.heading
	}
	if c.resembles != "" && firstReleaseReads(value, shared(b.windows, value, parseWindows)) {
		return fmt.Errorf("would be only a label; name it %q or give %s if it is the runtime's %[1]s, or else name it %[3]q",
			c.resembles, fieldFlag(c.resembles, c.heading), labelPrefix+c.key)
	}
	return c.err
}

// finish adds the next runtime to the fleet.
func (b *fleetBuilder) finish(line int) {
	r := b.next
	r.Labels = b.labelSet(line)
	if b.zone != "" {
		r.Windows = b.inZone(r.Windows, line)
		r.Freezes = b.inZone(r.Freezes, line)
	}
	b.next, b.zone, b.labels = orchestration.Runtime{}, "", b.labels[:0]
	if first, repeated := b.lines[r.ID]; repeated {
		b.failf(line, "", "the id %s is already on line %d", document.Quote(r.ID), first)
	} else if r.ID == "" {
		b.failf(line, "", "the id is missing")
	} else {
		b.lines[r.ID] = int32(line)
		b.fleet = append(b.fleet, r)
	}
	if err := r.Validate(); err != nil {
		b.failf(line, "", "%v", err)
	}
}

// inZone gives the next runtime's zone to those of the windows that name none.
func (b *fleetBuilder) inZone(windows []window.Window, line int) []window.Window {
	parsed := parsedWindows{windows: windows}.in(b.zone)
	if parsed.err != nil {
		b.failf(line, document.KeyPlace("", b.fields.path(zoneRole)), "%v", parsed.err)
	}
	return parsed.windows
}

func (p parsedWindows) in(zone string) parsedWindows {
	p.windows = slices.Clone(p.windows)
	for i := 0; i < len(p.windows) && p.err == nil; i++ {
		p.windows[i], p.err = p.windows[i].In(zone)
	}
	return p
}

func (b *fleetBuilder) labelSet(line int) map[string]string {
	if len(b.labels) == 0 {
		return nil
	}
	if b.listing != nil || len(b.fields) > 0 {
		b.keepHighestRanks(line)
	}
	size := 0
	b.key = b.key[:0]
	for _, l := range b.labels {
		if size += len(l.key) + len(l.value); size > maxLabelsSize {
			b.failf(line, "", "the labels are larger than the limit of %d KiB", maxLabelsSize>>10)
			return nil
		}
		for _, text := range [...]string{l.key, l.value} {
			b.key = append(binary.AppendUvarint(b.key, uint64(len(text))), text...)
		}
	}
	set, ok := b.labelSets[string(b.key)]
	if !ok {
		set = make(map[string]string, len(b.labels))
		for _, l := range b.labels {
			set[l.key] = shared(b.texts, l.value, func(own string) string { return own })
		}
		if len(b.labelSets) < maxShared {
			b.labelSets[string(b.key)] = set
		}
	}
	return set
}

// keepHighestRanks leaves the next runtime one value for each label.
func (b *fleetBuilder) keepHighestRanks(line int) {
	slices.SortStableFunc(b.labels, func(x, y labelValue) int {
		return cmp.Or(cmp.Compare(x.canonicalKey, y.canonicalKey), cmp.Compare(y.rank, x.rank))
	})
	kept := b.labels[:1]
	for _, l := range b.labels[1:] {
		switch winner := kept[len(kept)-1]; {
		case l.canonicalKey != winner.canonicalKey:
			kept = append(kept, l)
		case l.rank == winner.rank && l.value != winner.value:
			b.failf(line, "", "the label %s is both %s and %s, as keys ignore letter case; choose one with %s",
				document.Quote(l.key), document.Quote(winner.value), document.Quote(l.value), fieldFlag(l.key, "PATH"))
		}
	}
	b.labels = kept
}

// shared returns the value that was made for text before, or else makes one.
// It hands create a copy, so that no value keeps its whole row in memory.
func shared[V any](table map[string]V, text string, create func(own string) V) V {
	value, ok := table[text]
	if !ok {
		text = strings.Clone(text)
		if value = create(text); len(table) < maxShared {
			table[text] = value
		}
	}
	return value
}
