package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
	"unicode/utf8"

	"github.com/drydock/drydock/window"
)

// encodeJSON encodes a result for programs. People look at it too, so it also
// escapes what JSON allows and a terminal obeys.
func encodeJSON(result any, indent string) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(result); err != nil {
		return nil, err
	}
	var done []byte
	for rest := bytes.TrimSpace(buf.Bytes()); ; {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && steersTerminal(r) })
		if i < 0 {
			return append(done, rest...), nil
		}
		r, size := utf8.DecodeRune(rest[i:])
		done, rest = fmt.Appendf(done, `%s\u%04x`, rest[:i], r), rest[i+size:]
	}
}

func writeJSON(w io.Writer, result any) error {
	data, err := encodeJSON(result, "  ")
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// A jsonObject is written as it goes, for lists that are too long to hold twice.
// Each item of a list is encoded by itself, and has a line of its own.
type jsonObject struct {
	out *bufio.Writer // It keeps its first error for Flush.
	err error
}

// beginObject writes the fields of a struct, which must have some.
func beginObject(w io.Writer, fields any) *jsonObject {
	head, err := encodeJSON(fields, "  ")
	o := &jsonObject{bufio.NewWriterSize(w, 64<<10), err}
	_, _ = o.out.Write(bytes.TrimSuffix(head, []byte("\n}")))
	return o
}

// addList writes one more field, with what convert makes of each item.
func addList[T, J any](o *jsonObject, field string, items iter.Seq[T], convert func(T) J) {
	fmt.Fprintf(o.out, ",\n  %q: [", field)
	before, after := "\n    ", "]"
	for item := range items {
		line, err := encodeJSON(convert(item), "")
		o.err = cmp.Or(o.err, err)
		_, _ = o.out.WriteString(before)
		_, _ = o.out.Write(line)
		before, after = ",\n    ", "\n  ]"
	}
	_, _ = o.out.WriteString(after)
}

func (o *jsonObject) end() error {
	_, _ = o.out.WriteString("\n}\n")
	return errors.Join(o.err, o.out.Flush())
}

// timesJSON has the fields that say when an operation runs.
type timesJSON struct {
	Start  jsonTime   `json:"start"`
	End    jsonTime   `json:"end"`
	Window boundsJSON `json:"window"`
}

type boundsJSON struct {
	Begin jsonTime `json:"begin"`
	End   jsonTime `json:"end"`
}

func timesOf(start, end time.Time, in window.Span) timesJSON {
	return timesJSON{Start: jsonTime(start), End: jsonTime(end), Window: boundsJSON{Begin: jsonTime(in.Begin), End: jsonTime(in.End)}}
}

// jsonTime is a time in UTC, or null if it is absent.
type jsonTime time.Time

func (t jsonTime) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return time.Time(t).UTC().MarshalJSON()
}
