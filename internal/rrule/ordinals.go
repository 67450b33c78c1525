package rrule

import "strconv"

// ordinals is a set of places in a sequence, where 1 is the first and -1 the
// last. It keeps its bits in a string, so that rules can be compared.
type ordinals string

// bit gives the even bits to 0, 1, 2 …, and the odd ones to -1, -2 ….
func bit(n int) int {
	if n < 0 {
		return -2*n - 1
	}
	return 2 * n
}

func (o ordinals) with(n int) ordinals {
	i := bit(n)
	bytes := make([]byte, max(len(o), i/8+1))
	copy(bytes, o)
	bytes[i/8] |= 1 << (i % 8)
	return ordinals(bytes)
}

func (o ordinals) has(n int) bool {
	i := uint(bit(n))
	return i/8 < uint(len(o)) && o[i/8]&(1<<(i%8)) != 0
}

// picks reports whether the set has the item of a sequence that has so many
// others before and after it.
func (o ordinals) picks(before, after int) bool { return o.has(before+1) || o.has(-after-1) }

// texts lists the places that count from the start, and then those from the end.
func (o ordinals) texts() (texts []string) {
	furthest := 4 * len(o)
	for n := 0; n <= furthest; n++ {
		if o.has(n) {
			texts = append(texts, strconv.Itoa(n))
		}
	}
	for n := -furthest; n < 0; n++ {
		if o.has(n) {
			texts = append(texts, strconv.Itoa(n))
		}
	}
	return texts
}
