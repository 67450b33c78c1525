package config

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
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

var fleetFormat = format[orchestration.Fleet]{limit: maxFleetSize, parse: parseFleet}

// LoadFleet reads runtimes, in the file's order, from CSV or TSV, a YAML or
// JSON list, or JSON Lines. A row or object has an id (or runtimeID), perhaps a
// window and a freeze (several joined by ";"), and labels, flat or under
// "labels". An empty value is a missing label. A label's key is put in lower
// case, unless it is in camel case, like globalAccountID.
//
// Runtimes that are alike share their maps and slices, so copy one before
// changing it.
func LoadFleet(path string) (orchestration.Fleet, error) { return fleetFormat.load(path) }

// ReadFleet is [LoadFleet] for text that is not in a file. The name is for
// messages, and needs no extension.
func ReadFleet(name string, r io.Reader) (orchestration.Fleet, error) {
	return fleetFormat.read(name, r)
}

func parseFleet(name string, text []byte) (orchestration.Fleet, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errEmpty()
	}
	b := &fleetBuilder{
		lines: map[string]int32{}, texts: map[string]string{}, fields: map[string]field{},
		labelSets: map[string]map[string]string{}, windows: map[string]parsedWindows{},
	}
	readerOf(extension(name), text)(b, text)
	if len(b.faults) == 0 {
		if len(b.fleet) < cap(b.fleet)/2 {
			return slices.Clone(b.fleet), nil // Most of the lines were empty.
		}
		return b.fleet, nil
	}
	if b.givenUp() {
		b.faults = append(b.faults[:maxFleetFaults], document.Fault{Message: fmt.Sprintf("stopped after %d faults", maxFleetFaults)})
	}
	return nil, b.faults
}

// readerOf goes by the content where the name does not settle it, since a pipe
// has no extension.
func readerOf(ext string, text []byte) func(*fleetBuilder, []byte) {
	first := firstContent(text)
	starts := func(prefix string) bool { return bytes.HasPrefix(first, []byte(prefix)) }
	isYAML, isJSON := ext == ".yaml" || ext == ".yml", ext == ".json" || ext == ".jsonl" || ext == ".ndjson"
	switch {
	case ext == ".csv" || ext == ".tsv":
		return readTable
	case starts("[") || starts("{"):
		if isJSON || looksLikeJSON(text) {
			return readJSON
		}
		return readYAML
	case isYAML || isItem(first) || starts("---") || starts("%YAML"):
		return readYAML
	case isJSON:
		return readJSON
	}
	return readTable
}

// firstContent returns the first line that is not blank or a comment, trimmed.
func firstContent(text []byte) []byte {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return line
		}
	}
	return nil
}

// fleetBuilder gathers runtimes from any format, one value at a time, and
// shares among them whatever is equal.
type fleetBuilder struct {
	fleet  orchestration.Fleet
	faults document.Faults
	lines  map[string]int32 // of each ID

	texts     map[string]string
	fields    map[string]field
	labelSets map[string]map[string]string
	windows   map[string]parsedWindows

	// The runtime being read.
	next   orchestration.Runtime
	labels [][2]string
	key    []byte
}

type parsedWindows struct {
	windows []window.Window
	err     error
}

func (b *fleetBuilder) failf(line int, place, format string, args ...any) {
	b.faults = append(b.faults, document.Fault{Line: line, Place: place, Message: fmt.Sprintf(format, args...)})
}

func (b *fleetBuilder) fail(err error) { b.faults = append(b.faults, faultsOf(err)...) }

func (b *fleetBuilder) givenUp() bool { return len(b.faults) >= maxFleetFaults }

// set gives the next runtime a value.
func (b *fleetBuilder) set(f field, value string) (err error) {
	if value = trim(value); value == "" {
		return nil
	}
	switch f.role {
	case idRole:
		b.next.ID, err = strings.Clone(value), checkName(value)
	case windowRole:
		b.next.Windows, err = b.parseWindows(value)
	case freezeRole:
		b.next.Freezes, err = b.parseWindows(value)
	case labelRole:
		b.labels = append(b.labels, [2]string{f.key, fold(value)})
		if f.resembles == "" {
			break
		}
		if _, notWindow := b.parseWindows(value); notWindow == nil {
			err = fmt.Errorf("would be only a label; name it %q if it is the runtime's %[1]s, or else %q", f.resembles, labelPrefix+f.key)
		}
	}
	return err
}

// finish adds the next runtime to the fleet.
func (b *fleetBuilder) finish(line int) {
	r := b.next
	r.Labels = b.labelSet(line)
	b.next, b.labels = orchestration.Runtime{}, b.labels[:0]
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

func (b *fleetBuilder) labelSet(line int) map[string]string {
	if len(b.labels) == 0 {
		return nil
	}
	size := 0
	b.key = b.key[:0]
	for _, pair := range b.labels {
		if size += len(pair[0]) + len(pair[1]); size > maxLabelsSize {
			b.failf(line, "", "the labels are larger than the limit of %d KiB", maxLabelsSize>>10)
			return nil
		}
		for _, text := range pair {
			b.key = append(binary.AppendUvarint(b.key, uint64(len(text))), text...)
		}
	}
	set, ok := b.labelSets[string(b.key)]
	if !ok {
		set = make(map[string]string, len(b.labels))
		for _, pair := range b.labels {
			set[pair[0]] = shared(b.texts, pair[1], func(own string) string { return own })
		}
		if len(b.labelSets) < maxShared {
			b.labelSets[string(b.key)] = set
		}
	}
	return set
}

func (b *fleetBuilder) parseWindows(text string) ([]window.Window, error) {
	parsed := shared(b.windows, text, func(own string) parsedWindows {
		var windows []window.Window
		for part := range strings.SplitSeq(own, ";") {
			if part = trim(part); part == "" {
				continue
			}
			w, err := parseWindowCell(part)
			if err != nil {
				return parsedWindows{err: err}
			}
			windows = append(windows, w)
		}
		if windows == nil {
			return parsedWindows{err: fmt.Errorf("%s has no window in it", document.Quote(own))}
		}
		return parsedWindows{windows: slices.Clip(windows)}
	})
	return parsed.windows, parsed.err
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
