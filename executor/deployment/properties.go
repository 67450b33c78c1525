package deployment

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"
)

// Properties are the values of a template or a resource. A caller may give
// anything that encoding/json can write. What a [Manager] hands out is as that
// package reads it back, with each number a [json.Number], so that no digit is
// lost.
type Properties map[string]any

// canonical returns a copy in the form that comes back from the store.
func (p Properties) canonical() (Properties, error) {
	if len(p) == 0 {
		return nil, nil
	}
	out := make(Properties, len(p))
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if !utf8.ValidString(key) {
			return nil, fmt.Errorf("the name of property %.40q is not valid UTF-8", key)
		}
		value, err := canonical(p[key])
		if err != nil {
			return nil, fmt.Errorf("property %.40q: %w", key, err)
		}
		out[key] = value
	}
	return out, nil
}

func canonical(value any) (out any, err error) {
	data, err := json.Marshal(value)
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxManifestSize:
		return nil, fmt.Errorf("it has %d bytes, and the limit is 16 MiB", len(data))
	case !utf8.Valid(data) || replacedBytes(data):
		return nil, errors.New("it has text that is not valid UTF-8")
	}
	if err := unmarshal(data, &out); err != nil {
		return nil, err
	}
	if _, depth := measure(out); depth > maxDepth {
		return nil, fmt.Errorf("it is %d levels deep, and the limit is %d", depth, maxDepth)
	}
	return out, nil
}

// replacedBytes reports whether json.Marshal met invalid UTF-8, which it turns
// into this escape without a word. It writes a real U+FFFD unescaped.
func replacedBytes(data []byte) bool {
	return bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(`\ufffd`))
}

func unmarshal(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// valueCost is what any value counts for, so that empty ones add up too.
const valueCost = 8

// measure returns about how many bytes a value has, and how deep it is.
func measure(value any) (size, depth int) {
	size = valueCost
	add := func(child any) {
		s, d := measure(child)
		size, depth = size+s, max(depth, d+1)
	}
	switch v := value.(type) {
	case string:
		size += len(v)
	case json.Number:
		size += len(v)
	case []any:
		for _, child := range v {
			add(child)
		}
	case map[string]any:
		for key, child := range v {
			size += len(key)
			add(child)
		}
	}
	return size, depth
}
