package window

import (
	"encoding/binary"
	"slices"
	"strings"
)

// dateSet is some dates in order. It is a string of four bytes for each, and not
// a slice, so that windows can be compared.
type dateSet string

// maxExceptions is the most dates that a window's text could hold.
const maxExceptions = maxText / len("2027-01-01,")

func newDateSet(dates []date) dateSet {
	slices.Sort(dates)
	var packed []byte
	for _, d := range slices.Compact(dates) {
		packed = binary.BigEndian.AppendUint32(packed, uint32(d))
	}
	return dateSet(packed)
}

func (s dateSet) len() int { return len(s) / 4 }

func (s dateSet) at(i int) date {
	return date(int32(binary.BigEndian.Uint32([]byte(s[4*i : 4*i+4]))))
}

// String joins the dates by commas.
func (s dateSet) String() string {
	texts := make([]string, s.len())
	for i := range texts {
		texts[i] = s.at(i).String()
	}
	return strings.Join(texts, ",")
}
