package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/drydock/drydock/internal/charset"
)

// looksLikeJSON tells JSON from YAML in brackets by its first key's quotes.
func looksLikeJSON(text []byte) bool {
	rest := bytes.TrimLeft(text, "[{ \t\r\n")
	return len(rest) == 0 || rest[0] == '"'
}

// isOpenObject reports whether the head of a file begins an object, and does not end it.
func isOpenObject(head []byte) bool {
	_, err := firstJSON(head)
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && errors.Is(err, io.ErrUnexpectedEOF)
}

func firstJSON(text []byte) (first json.RawMessage, err error) {
	err = json.NewDecoder(bytes.NewReader(text)).Decode(&first)
	return first, err
}

// jsonReader reads runtimes an object at a time, and knows their lines.
type jsonReader struct {
	*fleetBuilder
	dec *json.Decoder
	// uncounted is what the decoder has read beyond the offset counted, which is on line.
	uncounted bytes.Buffer
	counted   int64
	line      int
	stopped   bool // by a fault that has been recorded
}

func newJSONReader(b *fleetBuilder, r io.Reader) *jsonReader {
	j := &jsonReader{fleetBuilder: b, line: 1}
	j.dec = json.NewDecoder(io.TeeReader(r, &j.uncounted))
	j.dec.UseNumber() // A number that is passed over may be of any size.
	return j
}

// readJSON reads a list, objects one after another, or enclosures one after another.
func (b *fleetBuilder) readJSON(text []byte) {
	j := newJSONReader(b, bytes.NewReader(text))
	body := bytes.TrimSpace(text)
	var err error
	isSequence := false
	if body[0] == '[' {
		_, _ = j.dec.Token() // It is the bracket.
		err = j.list()
	} else if first, _ := firstJSON(text); b.isEnclosure(first, len(first) == len(body)) {
		err = j.enclosures()
	} else {
		isSequence = true
		err = j.objects()
	}
	offset := int(j.dec.InputOffset())
	rest := bytes.TrimSpace(text[offset:])
	switch {
	case !j.goesOn():
	case err != nil:
		b.fail(jsonSyntaxFault(text, offset, isSequence, err))
	case len(rest) > 0:
		b.failf(charset.LineAt(text, bytes.LastIndex(text, rest)), "", "not valid JSON: there is more after the end")
	}
}

// streamJSON reads enclosures that are too large to hold.
func (b *fleetBuilder) streamJSON(r io.Reader) {
	j := newJSONReader(b, r)
	err := j.enclosures()
	if err == nil && j.goesOn() {
		if _, err = j.dec.Token(); errors.Is(err, io.EOF) {
			return
		}
	}
	switch line := j.lineAt(j.dec.InputOffset()); {
	case !j.goesOn():
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		b.failf(line, "", "not valid JSON: the file ends too soon")
	default:
		b.failf(line, "", "not valid JSON: %v, on this line or below", err)
	}
}

func (j *jsonReader) goesOn() bool { return !j.stopped && !j.givenUp() }

// lineAt returns the line of an offset, which may not be before the last one asked about.
func (j *jsonReader) lineAt(offset int64) int {
	j.line += bytes.Count(j.uncounted.Next(int(offset-j.counted)), []byte{'\n'})
	j.counted = offset
	return j.line
}

// objects reads runtimes up to the end of their list, or of the file.
func (j *jsonReader) objects() error {
	var item json.RawMessage
	for j.dec.More() && j.goesOn() {
		if err := j.dec.Decode(&item); err != nil {
			return err
		}
		j.readObject(item, j.lineAt(j.dec.InputOffset()-int64(len(item))))
	}
	return nil
}

// list reads the runtimes after a "[", and the "]".
func (j *jsonReader) list() error {
	if err := j.objects(); err != nil {
		return err
	}
	_, err := j.dec.Token()
	return err
}

func (j *jsonReader) enclosures() error {
	for j.dec.More() && j.goesOn() {
		if err := j.enclosure(); err != nil {
			return err
		}
	}
	return nil
}

// enclosure goes through an object token by token, and reads the list that is directly in it.
func (j *jsonReader) enclosure() error {
	e := enclosure{fleetBuilder: j.fleetBuilder}
	var previous json.Token
	for depth := 0; j.goesOn(); {
		token, err := j.dec.Token()
		if err != nil {
			return err
		}
		line := j.lineAt(j.dec.InputOffset())
		switch key, _ := previous.(string); {
		case depth == 0 && token != json.Delim('{'):
			j.failf(line, "", "not valid JSON: there is more after the end")
			j.stopped = true
		case depth == 1 && token == json.Delim('['):
			if !e.enter(key, line) {
				j.stopped = true
			} else if err := j.list(); err != nil {
				return err
			}
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
		if depth == 0 && j.goesOn() {
			if !e.found {
				j.failf(line, "", "%s", wantList)
			}
			break
		}
		previous = token
	}
	return nil
}

// jsonSyntaxFault finds the fault that a decoder met after offset. Its own
// offsets leave out what it has read as tokens.
func jsonSyntaxFault(text []byte, offset int, isSequence bool, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return faultf(charset.LineAt(text, len(bytes.TrimRight(text, " \t\n"))), "not valid JSON: the file ends too soon")
	}
	if !isSequence {
		offset = 0
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[offset:], new(json.RawMessage))); ok {
		offset += max(int(syntax.Offset)-1, 0)
	}
	if strings.Contains(err.Error(), "max depth") {
		return faultf(charset.LineAt(text, offset), "%s", tooDeep)
	}
	return explainJSON(faultf(charset.LineAt(text, offset), "not valid JSON: %v", err))
}
