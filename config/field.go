package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
)

// labelPrefix makes a column a label whatever its name, as flattened JSON has it.
const labelPrefix = "labels."

// role is what a column or a key of a fleet is for.
type role uint8

const (
	labelRole role = iota
	idRole
	windowRole
	freezeRole
	labelsRole
)

var roles = map[string]role{
	"id": idRole, "runtimeid": idRole, "window": windowRole, "freeze": freezeRole, "labels": labelsRole,
}

// field is a column or a key of a fleet.
type field struct {
	identity
	key string // a label's
	// resembles is "window" or "freeze" for a label that may have been meant as
	// that. Taken for a label, it would leave a runtime open at all hours.
	resembles string
	err       error
}

// identity is equal for two names of the same thing.
type identity struct {
	role  role
	label string
}

func (b *fleetBuilder) field(name string) field { return shared(b.fields, name, fieldNamed) }

func fieldNamed(name string) field {
	name = fold(trim(name))
	lower := strings.ToLower(name)
	if r, ok := roles[lower]; ok {
		return field{identity: identity{role: r}}
	}
	f := field{}
	if len(name) >= len(labelPrefix) && strings.EqualFold(name[:len(labelPrefix)], labelPrefix) {
		name = trim(name[len(labelPrefix):])
	} else if f.resembles, _ = document.Nearest(name, "window", "freeze"); f.resembles == "" {
		for _, word := range []string{"window", "freeze"} {
			if strings.Contains(lower, word) {
				f.resembles = word
			}
		}
	}
	if f.key, f.label = name, label.Key(name); !isCamelCase(name) {
		f.key = strings.ToLower(name)
	}
	if err := checkName(f.key); err != nil {
		f.err = fmt.Errorf("the label's key %w", err)
	}
	return f
}

// isCamelCase tells globalAccountID, whose capitals a program will expect, from
// Region and REGION, which are how people head a column.
func isCamelCase(name string) bool {
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			return true
		}
		afterLower = unicode.IsLower(r)
	}
	return false
}

// checkName checks an ID or a label's key, while its line is still known.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("is empty")
	case len(name) > maxNameSize:
		return fmt.Errorf("is longer than the limit of %d bytes", maxNameSize)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%s has a control character", document.Quote(name))
	}
	return nil
}

// fieldSet holds the names under which a runtime's fields were given.
type fieldSet map[identity]string

func (s fieldSet) add(f field, name string) error {
	if first, repeated := s[f.identity]; repeated {
		return fmt.Errorf("repeats %s; rename or remove one of them", document.Quote(first))
	}
	s[f.identity] = name
	return f.err
}
