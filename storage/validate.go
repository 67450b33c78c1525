package storage

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Every store takes input up to these limits and refuses what is past them.
const (
	// MaxKeySize is the most bytes in a key.
	MaxKeySize = 1024
	// MaxTagSize is the most bytes in a tag.
	MaxTagSize = 64
	// MaxValueSize is the most bytes in a value.
	MaxValueSize = 32 << 20
	// MaxCommitWrites is the most writes in a commit, and the most keys or tags
	// in a query.
	MaxCommitWrites = 10_000
	// MaxCommitSize is the most bytes in all the keys, tags and values of a
	// commit.
	MaxCommitSize = 64 << 20
)

// Validate returns an error that matches [ErrInvalid] if the writes are not a
// commit that a store must take. A store calls it first in Commit.
func Validate(writes ...Write) error {
	if len(writes) > MaxCommitWrites {
		return invalid("a commit has %d writes, and the limit is %d", len(writes), MaxCommitWrites)
	}
	size, ascending := 0, true
	for i := range writes {
		w := &writes[i]
		if err := w.validate(); err != nil {
			return invalid("write %d, of record %.100q: %v", i, w.Key, err)
		}
		if size += len(w.Key) + len(w.Tag) + len(w.Value); size > MaxCommitSize {
			return invalid("a commit is larger than the limit of %d bytes", MaxCommitSize)
		}
		ascending = ascending && (i == 0 || writes[i-1].Key < w.Key)
	}
	if ascending {
		return nil
	}
	seen := make(map[string]struct{}, len(writes))
	for i := range writes {
		if seen[writes[i].Key] = struct{}{}; len(seen) <= i {
			return invalid("a commit names record %q twice", writes[i].Key)
		}
	}
	return nil
}

func (w *Write) validate() error {
	if err := validateKey(w.Key); err != nil {
		return err
	}
	if w.Expect < 0 {
		return fmt.Errorf("the expected version %d is negative", w.Expect)
	}
	switch w.Action {
	case Put:
		switch {
		case w.Version <= 0:
			return fmt.Errorf("the new version %d is not positive", w.Version)
		case w.Version == w.Expect:
			return fmt.Errorf("the new version %d is the one that it replaces", w.Version)
		case len(w.Value) > MaxValueSize:
			return fmt.Errorf("the value has %d bytes, and the limit is %d", len(w.Value), MaxValueSize)
		}
		return validateText("the tag", w.Tag, MaxTagSize)
	case Delete, Check:
		if w.Version != 0 || w.Tag != "" || len(w.Value) != 0 {
			return errors.New("only a Put has a new version, tag or value")
		}
		return nil
	default:
		return fmt.Errorf("action %d is not Put, Delete or Check", w.Action)
	}
}

// Validate returns an error that matches [ErrInvalid] if q is not a query that a
// store must answer. A store calls it first in List, and for Get and Count on
// the Query that has their key or prefix.
func (q Query) Validate() error {
	switch {
	case q.Keys != nil && q.Prefix != "":
		return invalid("a query has both a prefix and keys")
	case len(q.Keys) > MaxCommitWrites:
		return invalid("a query has %d keys, and the limit is %d", len(q.Keys), MaxCommitWrites)
	case len(q.Tags) > MaxCommitWrites:
		return invalid("a query has %d tags, and the limit is %d", len(q.Tags), MaxCommitWrites)
	case q.Offset < 0:
		return invalid("the offset %d is negative", q.Offset)
	case q.Limit < 0:
		return invalid("the limit %d is negative", q.Limit)
	}
	if err := validateText("the prefix", q.Prefix, MaxKeySize); err != nil {
		return invalid("%v", err)
	}
	if err := validateText("the key to list after", q.After, MaxKeySize); err != nil {
		return invalid("%v", err)
	}
	for _, key := range q.Keys {
		if err := validateKey(key); err != nil {
			return invalid("record %.100q: %v", key, err)
		}
	}
	for _, tag := range q.Tags {
		if err := validateText("a tag", tag, MaxTagSize); err != nil {
			return invalid("%v", err)
		}
	}
	return nil
}

func validateKey(key string) error {
	if key == "" {
		return errors.New("the key is empty")
	}
	return validateText("the key", key, MaxKeySize)
}

func validateText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("%s has %d bytes, and the limit is %d", what, len(text), limit)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s is not valid UTF-8", what)
	case strings.IndexByte(text, 0) >= 0:
		return fmt.Errorf("%s contains NUL", what)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
