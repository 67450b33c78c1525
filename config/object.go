package config

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

const wantList = "a fleet is a list of runtimes, each an object with an id"

// readObject reads one runtime from JSON that begins on the given line.
func (b *fleetBuilder) readObject(data []byte, line int) {
	err := document.Decode(data, func(v document.Value) {
		if v.Kind() != document.Map {
			v.Failf("%s, not %s", wantList, v.Kind())
			return
		}
		if b.listing == nil {
			b.listing = listingOf(v)
		}
		if !b.hasID(v, b.listing) {
			b.failWithoutID(v)
			return
		}
		if b.listing != nil {
			b.listing.read(b, v)
		} else {
			b.readEntries(v)
		}
		for _, f := range b.fields {
			if value := v.Find(f.Path); value.Written() {
				f.found = true
				b.readValue(f.column, value)
			}
		}
		b.finish(line)
	})
	for _, f := range faultsOf(err) {
		b.failf(line+max(f.Line-1, 0), f.Place, "%s", f.Message)
	}
}

// hasID reports whether an object has a key for its ID. The listing may be nil.
func (b *fleetBuilder) hasID(v document.Value, l *listing) bool {
	if path := b.fields.path(idRole); path != "" {
		return v.Find(path).Written()
	}
	if l != nil {
		return v.Find(l.name).Written()
	}
	return hasOwnID(v)
}

func hasOwnID(v document.Value) bool {
	return slices.ContainsFunc(v.Keys(), idColumn("").isNamedBy)
}

func (b *fleetBuilder) failWithoutID(v document.Value) {
	b.withoutID++
	if b.withoutID > 1 {
		v.Failf("the id is missing")
		return
	}
	keys := v.Keys()
	if path := b.fields.path(idRole); path != "" {
		v.Failf("the id is missing: there is nothing at %s; the keys are %s", document.Quote(path), listNames(keys))
		return
	}
	v.Failf("the id is missing; the keys are %s: %s", listNames(keys), showIDFlag(keys))
}

// readEntries reads the keys of an object by their own names, except those that a field takes.
func (b *fleetBuilder) readEntries(v document.Value) {
	clear(b.seen)
	for key, entry := range v.Entries() {
		if slices.ContainsFunc(b.fields, func(f *field) bool { return strings.EqualFold(f.Path, key) }) {
			continue
		}
		// A label is never nested, so these are as encoding/json writes a Runtime.
		if isNested(entry) && (strings.EqualFold(key, "windows") || strings.EqualFold(key, "freezes")) {
			key = key[:len(key)-1]
		}
		b.readEntry(b.column(key), entry)
	}
}

func (b *fleetBuilder) readEntry(c column, v document.Value) {
	if c.role == labelRole && isNested(v) {
		b.passOver(c, v)
		return
	}
	if err := b.seen.add(c, v.Place()); err != nil {
		v.Failf("%v", err)
		return
	}
	switch {
	case c.role != labelsRole:
		b.readValue(c, v)
	case len(b.fields) > 0 && v.Kind() == document.List && !v.First().Has("Key"):
		b.passOver(c, v)
	default:
		for key, entry := range v.Pairs() {
			b.readEntry(b.label(key, topLevelRank), entry)
		}
	}
}

func isNested(v document.Value) bool { return v.Kind() == document.List || v.Kind() == document.Map }

// passOver leaves out a nested value, which takes a field. It notes the key for
// [Review], unless a field reaches into it.
func (b *fleetBuilder) passOver(c column, v document.Value) {
	if len(b.fields) == 0 {
		v.Failf("want a single value, not %s; with any --field, such as --field id=id, nested values are passed over", v.Kind())
		return
	}
	reaches := func(f *field) bool { return strings.HasPrefix(strings.ToLower(f.Path), strings.ToLower(c.heading)+".") }
	if c.heading != "" && v.Len() > 0 && len(b.passedOver) < maxFleetFaults &&
		!slices.Contains(b.passedOver, c.heading) && !slices.ContainsFunc(b.fields, reaches) {
		b.passedOver = append(b.passedOver, c.heading)
	}
}

// readValue gives the next runtime what a value holds.
func (b *fleetBuilder) readValue(c column, v document.Value) {
	switch c.role {
	case labelsRole:
		for key, entry := range v.Pairs() {
			if !isNested(entry) {
				b.readValue(b.label(key, c.rank), entry)
			}
		}
	case windowRole, freezeRole:
		for item := range v.OneOrList() {
			failAt(item, b.addWindows(c.role, b.windowsOf(item)))
		}
	default:
		failAt(v, b.set(c, v.Text()))
	}
}

// windowsOf reads a text of windows, or one window in the object form.
func (b *fleetBuilder) windowsOf(v document.Value) parsedWindows {
	if v.Kind() == document.Map {
		return shared(b.objects, string(v.JSON()), parseWindowObject)
	}
	if text := trim(v.Text()); text != "" {
		return shared(b.windows, text, parseWindows)
	}
	return parsedWindows{}
}

// failAt records err, which may be nil, as a fault of the value.
func failAt(v document.Value, err error) {
	if err != nil {
		v.Failf("%v", err)
	}
}
