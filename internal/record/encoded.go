package record

import (
	"encoding/json"
	"strconv"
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
type Part struct {
	members []byte // without the braces
	err     error
}

// NewPart encodes a struct.
func NewPart[Struct any](fields *Struct) *Part {
	object, err := json.Marshal(fields)
	if err != nil {
		return &Part{err: err}
	}
	return &Part{members: object[1 : len(object)-1]}
}

// Join is [Prepare] for a value whose fields, all but its stamp, are in the parts.
func Join(value Value, parts ...*Part) Encoded {
	const opening = `{"format":`
	size := len(opening) + len("99}")
	for _, part := range parts {
		if part.err != nil {
			return Encoded{err: part.err}
		}
		size += len(",") + len(part.members)
	}
	format := applyStamp(value)
	data := append(make([]byte, 0, size), opening...)
	data = strconv.AppendInt(data, int64(format), 10)
	for _, part := range parts {
		if len(part.members) > 0 {
			data = append(data, ',')
			data = append(data, part.members...)
		}
	}
	return Encoded{data: append(data, '}'), format: format}
}
