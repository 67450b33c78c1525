package update

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxSpecSize keeps a status with a full history within what Kubernetes stores.
	maxSpecSize = 32 << 10
	maxDepth    = 64
)

// canonicalize encodes a spec so that equal ones have equal text: keys in order,
// numbers spelled one way, no spaces, and no ignored fields.
func canonicalize[S any](spec S, ignore []path) (string, error) {
	data, err := json.Marshal(spec)
	if err != nil {
		return "", path{}.errorf("%w", err)
	}
	if hadInvalidText[S](data) {
		return "", path{}.errorf("it has text that is not valid UTF-8")
	}
	tree, err := readTree(string(data), ignore)
	if err != nil {
		return "", err
	}
	text := writeTree(tree)
	if len(text) > maxSpecSize {
		return "", path{}.errorf("it has %d bytes, and the limit is 32 KiB", len(text))
	}
	if _, err := decode[S](text); err != nil {
		return "", err
	}
	return text, nil
}

// hadInvalidText reports whether the spec that was encoded as data has invalid
// UTF-8, for which Marshal silently writes an escape. A spec may also spell that
// escape out, and then it is still there when the data is read and encoded again.
func hadInvalidText[S any](data []byte) bool {
	if !utf8.Valid(data) {
		return true
	}
	escape := []byte(`\ufffd`)
	if !bytes.Contains(data, escape) {
		return false
	}
	// A spec that cannot be read back is refused either way.
	spec, _ := decode[S](string(data))
	again, _ := json.Marshal(spec)
	return bytes.Count(again, escape) < bytes.Count(data, escape)
}

func decode[S any](text string) (spec S, err error) {
	if err := newDecoder(text).Decode(&spec); err != nil {
		return spec, path{}.errorf("its JSON cannot be read back: %w", err)
	}
	return spec, nil
}

// newDecoder keeps numbers exact.
func newDecoder(text string) *json.Decoder {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	return d
}

// readTree reads JSON into maps, slices and scalars, leaving out what is ignored.
func readTree(text string, ignore []path) (any, error) {
	return treeReader{newDecoder(text), ignore}.value(nil)
}

func writeTree(tree any) string {
	data, _ := json.Marshal(tree) // A tree holds only what JSON can.
	return string(data)
}

type treeReader struct {
	*json.Decoder
	ignore []path
}

func (r treeReader) value(at path) (any, error) {
	if len(at) > maxDepth {
		return nil, tooDeep(at)
	}
	token, err := r.Token()
	if err != nil {
		return nil, at.errorf("%w", err)
	}
	switch token {
	case json.Delim('{'):
		return r.object(at)
	case json.Delim('['):
		return r.list(at)
	}
	if number, ok := token.(json.Number); ok {
		return normalize(number, at)
	}
	return token, nil
}

func (r treeReader) object(at path) (any, error) {
	object, seen := map[string]any{}, map[string]bool{}
	for r.More() {
		token, err := r.Token()
		if err != nil {
			return nil, at.errorf("%w", err)
		}
		key, _ := token.(string)
		place := at.key(key)
		if seen[key] {
			return nil, place.errorf("the key is given twice")
		}
		seen[key] = true
		value, err := r.value(place)
		if err != nil {
			return nil, err
		}
		// An object that is there only to hold ignored fields is ignored with them.
		members, isObject := value.(map[string]any)
		hollow := (value == nil || isObject && len(members) == 0) && place.holds(r.ignore)
		if !hollow && !place.within(r.ignore) {
			object[key] = value
		}
	}
	_, err := r.Token()
	return object, err
}

func (r treeReader) list(at path) (any, error) {
	list := []any{}
	for r.More() {
		place := at.index(len(list))
		value, err := r.value(place)
		if err != nil {
			return nil, err
		}
		if place.within(r.ignore) {
			value = nil
		}
		list = append(list, value)
	}
	_, err := r.Token()
	return list, err
}

// normalize spells 1.50, 15e-1 and 1.5 alike. It works on the digits, as a float
// would make different numbers equal.
func normalize(number json.Number, at path) (any, error) {
	const maxPadding = 20
	text, negative := strings.CutPrefix(strings.ToLower(string(number)), "-")
	text, power, hasPower := strings.Cut(text, "e")
	var exponent int
	if hasPower {
		parsed, err := strconv.ParseInt(power, 10, 16)
		if err != nil {
			return nil, at.errorf("the number %.40s is out of range", number)
		}
		exponent = int(parsed)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	exponent += len(padded) - len(digits) - len(fraction)

	switch point := len(digits) + exponent; {
	case digits == "":
		return json.Number("0"), nil
	case exponent > maxPadding || point < -maxPadding:
		text = digits + "e" + strconv.Itoa(exponent)
	case exponent >= 0:
		text = digits + strings.Repeat("0", exponent)
	case point > 0:
		text = digits[:point] + "." + digits[point:]
	default:
		text = "0." + strings.Repeat("0", -point) + digits
	}
	if negative {
		text = "-" + text
	}
	return json.Number(text), nil
}

func tooDeep(at path) error {
	return at[:min(len(at), 3)].errorf("it contains itself, or is nested deeper than the limit of %d levels", maxDepth)
}
