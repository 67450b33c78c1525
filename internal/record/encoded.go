package record

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// Encoded is a value that is ready for [Writes.PutEncoded], or the error of encoding it.
// It may be put under any number of keys.
type Encoded struct {
	data   []byte
	format Format
	err    error
}

// Prepare stamps and encodes a value.
func Prepare(value Value) Encoded {
	data, err := Encode(value)
	return Encoded{data: data, format: value.stamp().Format, err: err}
}

// Bytes is the value as the store will have it. The caller must not change it.
func (e Encoded) Bytes() []byte { return e.data }

// A Part is some of a value's fields in JSON, or the error of encoding them.
// Values that have those fields in common can share it, which saves the time of encoding them again.
// The zero Part has no fields.
type Part struct {
	members []byte // without the braces
	err     error
}

// NewPart encodes a struct.
func NewPart[Struct any](fields *Struct) Part {
	object, err := json.Marshal(fields)
	if err != nil {
		return Part{err: err}
	}
	return Part{members: object[1 : len(object)-1]}
}

// TimePart is a quicker [NewPart] for one field that is a time and has the option
// omitzero. Its name must have only letters.
func TimePart(name string, t time.Time) Part {
	if t.IsZero() {
		return Part{}
	}
	members := make([]byte, 0, len(name)+len(`"":""`)+len(time.RFC3339Nano))
	members = append(members, `"`+name+`":"`...)
	members, err := t.AppendText(members)
	if err != nil {
		return Part{err: err}
	}
	return Part{members: append(members, '"')}
}

// A List gathers a field that is a list of structs. Make one with [NewList].
type List struct{ open Part }

// NewList begins a list that is likely to take about size bytes. Its name must have only letters.
func NewList(name string, size int) List {
	return List{open: Part{members: append(make([]byte, 0, size), `"`+name+`":[`...)}}
}

// Add adds a struct whose fields are in the parts.
func (l *List) Add(parts ...Part) {
	if l.open.err != nil {
		return
	}
	if !bytes.HasSuffix(l.open.members, []byte("[")) {
		l.open.members = append(l.open.members, ',')
	}
	l.open.members, l.open.err = closeObject(append(l.open.members, '{'), parts)
}

// Part ends the list.
func (l *List) Part() Part { return Part{members: append(l.open.members, ']'), err: l.open.err} }

// Join is [Prepare] for a value whose fields, all but its stamp, are in the parts.
func Join(value Value, parts ...Part) Encoded {
	const opening = `{"format":`
	size := len(opening) + len("99}")
	for _, part := range parts {
		size += len(",") + len(part.members)
	}
	format := applyStamp(value)
	data := append(make([]byte, 0, size), opening...)
	data = strconv.AppendInt(data, int64(format), 10)
	data, err := closeObject(data, parts)
	return Encoded{data: data, format: format, err: err}
}

// closeObject adds the parts and the closing brace to data that ends within a JSON object.
func closeObject(data []byte, parts []Part) ([]byte, error) {
	isEmpty := data[len(data)-1] == '{'
	for _, part := range parts {
		if part.err != nil {
			return nil, part.err
		}
		if len(part.members) == 0 {
			continue
		}
		if !isEmpty {
			data = append(data, ',')
		}
		data = append(data, part.members...)
		isEmpty = false
	}
	return append(data, '}'), nil
}
