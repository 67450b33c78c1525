package update

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// locate finds the part of a spec that JSON cannot hold, as the errors of
// encoding/json name no place. It returns nil if it finds none.
func locate[S any](spec S) error { return locateIn(reflect.ValueOf(spec), nil, 0) }

func locateIn(v reflect.Value, at path, hops int) error {
	// Pointers and embedded structs can form a cycle without lengthening the path.
	if len(at) > maxDepth || hops > maxDepth {
		return tooDeep(at)
	}
	if !v.IsValid() {
		return nil
	}
	if leaf, ok := encodesItself(v); ok {
		return checkLeaf(leaf, at)
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return locateIn(v.Elem(), at, hops+1)
	case reflect.Struct:
		return locateInStruct(v, at, hops)
	case reflect.Map:
		return locateInMap(v, at)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if err := locateIn(v.Index(i), at.index(i), 0); err != nil {
				return err
			}
		}
		return nil
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return at.errorf("the text is not valid UTF-8")
		}
	}
	return checkLeaf(v, at)
}

func locateInStruct(v reflect.Value, at path, hops int) error {
	for field, value := range v.Fields() {
		tag := field.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		var err error
		switch {
		case tag == "-":
		case field.Anonymous && name == "":
			err = locateIn(value, at, hops+1)
		case field.IsExported():
			err = locateIn(value, at.key(cmp.Or(name, field.Name)), 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func locateInMap(v reflect.Value, at path) error {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	if err := checkLeaf(reflect.Zero(v.Type()), at); err != nil {
		return err
	}
	for _, key := range keys {
		name := fmt.Sprint(key)
		if !utf8.ValidString(name) {
			return at.key(name).errorf("the key is not valid UTF-8")
		}
		if err := locateIn(v.MapIndex(key), at.key(name), 0); err != nil {
			return err
		}
	}
	return nil
}

func encodesItself(v reflect.Value) (reflect.Value, bool) {
	if v.CanAddr() && v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
		v = v.Addr()
	}
	t := v.Type()
	return v, t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func checkLeaf(v reflect.Value, at path) error {
	if !v.CanInterface() {
		return nil
	}
	data, err := json.Marshal(v.Interface())
	if err != nil {
		return at.errorf("%w", err)
	}
	if !utf8.Valid(data) {
		return at.errorf("the text is not valid UTF-8")
	}
	return nil
}
