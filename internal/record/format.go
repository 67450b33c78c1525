package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/drydock/drydock/storage"
)

// Format is a version of what drydock stores. Each record has the lowest format
// that reads it rightly, so that two releases can share a store for as long as
// nothing new is used.
type Format int

const (
	// FirstFormat is what the first release reads and writes.
	FirstFormat Format = 1
	// NewestFormat is the last that this release knows.
	NewestFormat Format = 2
)

// Stamp begins every stored value. Embed it in the value's struct.
type Stamp struct {
	Format Format `json:"format"`
}

func (s *Stamp) stamp() *Stamp { return s }

// Value is a pointer to a struct that embeds a [Stamp].
type Value interface{ stamp() *Stamp }

// Demanding is a [Value] that the first format may not be enough for.
type Demanding interface {
	// NeedsFormat returns the lowest format that reads the value rightly.
	NeedsFormat() Format
}

// Encode stamps a value with the format that it needs, and returns its JSON.
func Encode(value Value) ([]byte, error) {
	applyStamp(value)
	return json.Marshal(value)
}

func applyStamp(value Value) Format {
	format := FirstFormat
	if demanding, ok := value.(Demanding); ok {
		format = max(format, demanding.NeedsFormat())
	}
	value.stamp().Format = format
	return format
}

// Decoding takes many times a value's size for a moment. So large values take
// turns, and a few of them at once cannot exhaust the process's memory.
const largeValue = 1 << 20

var decodingLarge sync.Mutex

// Decode reads a record whose format is at most newest. Any error is an [*UnreadableError].
func Decode(r storage.Record, newest Format, into Value) error {
	if len(r.Value) > largeValue {
		decodingLarge.Lock()
		defer decodingLarge.Unlock()
	}
	err := json.Unmarshal(r.Value, into)
	if err != nil {
		// A newer format may not fit our types, and is then the better explanation.
		_ = json.Unmarshal(r.Value, into.stamp())
	}
	found := into.stamp().Format
	switch {
	case found > newest:
		return &UnreadableError{Key: r.Key, Found: found, Newest: newest}
	case err != nil:
		return Damaged(r.Key, err)
	case found < FirstFormat:
		return Damaged(r.Key, errors.New("it has no format version"))
	}
	return nil
}

// ErrUnreadable matches every [*UnreadableError].
var ErrUnreadable = errors.New("unreadable record")

// UnreadableError is a record that is damaged, or in a format that is too new.
type UnreadableError struct {
	Key string
	// Damage says what is wrong with the record. It is empty for a newer format.
	Damage string
	// Found is the record's newer format, and Newest the last that can be read.
	Found, Newest Format
}

func (e *UnreadableError) Error() string {
	if e.Damage != "" {
		return fmt.Sprintf("record %q is damaged: %s", e.Key, e.Damage)
	}
	return fmt.Sprintf("record %q has format %d, and this version of drydock reads up to format %d: upgrade it", e.Key, e.Found, e.Newest)
}

// Is reports whether target is [ErrUnreadable].
func (e *UnreadableError) Is(target error) bool { return target == ErrUnreadable }

// Damaged returns the error for a record that makes no sense. It does not wrap
// the cause, which may match an error that blames the caller.
func Damaged(key string, cause error) error {
	return &UnreadableError{Key: key, Damage: cause.Error()}
}

// Missing returns the error for a record that must exist and does not.
func Missing(key string) error { return Damaged(key, errors.New("it is missing")) }

// IsDamaged reports whether err is about a damaged record, and not a newer format.
func IsDamaged(err error) bool {
	unreadable, ok := errors.AsType[*UnreadableError](err)
	return ok && unreadable.Damage != ""
}
