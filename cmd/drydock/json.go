package main

import (
	"bufio"
	"bytes"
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
type jsonObject struct {
	out *bufio.Writer // It keeps its first error for Flush.
	err error
}

// beginObject writes the fields of a struct, which must have some.
func beginObject(w io.Writer, fields any) jsonObject {
	head, err := encodeJSON(fields, "  ")
	o := jsonObject{bufio.NewWriterSize(w, 64<<10), err}
	_, _ = o.out.Write(bytes.TrimSuffix(head, []byte("\n}")))
	return o
}

// addList writes one more field, with an item on each line.
func addList[T any](o jsonObject, field string, items iter.Seq[T], appendItem func([]byte, T) []byte) {
	fmt.Fprintf(o.out, ",\n  %q: [", field)
	var line []byte
	before, after := "\n    ", "]"
	for item := range items {
		line = appendItem(append(line[:0], before...), item)
		_, _ = o.out.Write(line)
		before, after = ",\n    ", "\n  ]"
	}
	_, _ = o.out.WriteString(after)
}

func (o jsonObject) end() error {
	_, _ = o.out.WriteString("\n}\n")
	return errors.Join(o.err, o.out.Flush())
}

// appendTimes adds the fields that say when an operation runs.
func appendTimes(b []byte, start, end time.Time, in window.Span) []byte {
	b = appendJSONTime(append(b, `,"start":`...), start)
	b = appendJSONTime(append(b, `,"end":`...), end)
	b = appendJSONTime(append(b, `,"window":{"begin":`...), in.Begin)
	b = appendJSONTime(append(b, `,"end":`...), in.End)
	return append(b, '}')
}

func appendJSONString(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := encodeJSON(text, "") // Any string can be encoded.
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

func appendJSONTime(b []byte, t time.Time) []byte {
	if t.IsZero() {
		return append(b, "null"...)
	}
	return append(t.UTC().AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}

// jsonTime is a time in UTC, or null if it is absent.
type jsonTime time.Time

func (t jsonTime) MarshalJSON() ([]byte, error) { return appendJSONTime(nil, time.Time(t)), nil }
