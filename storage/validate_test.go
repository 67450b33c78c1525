package storage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/storage"
)

func TestValidateSaysWhatIsWrongWithACommit(t *testing.T) {
	put := func(key, tag string, value []byte) storage.Write {
		return storage.Write{Action: storage.Put, Key: key, Version: 1, Tag: tag, Value: value}
	}
	large := make([]byte, storage.MaxValueSize+1)
	for want, writes := range map[string][]storage.Write{
		`write 1, of record "b": action 0 is not Put, Delete or Check`: {put("a", "", nil), {Key: "b"}},

		"the key is empty":                              {put("", "", nil)},
		"the key is not valid UTF-8":                    {put("\xff", "", nil)},
		"the key contains NUL":                          {put("a\x00", "", nil)},
		"the key has 1025 bytes, and the limit is 1024": {put(strings.Repeat("k", 1025), "", nil)},
		"the tag has 65 bytes, and the limit is 64":     {put("a", strings.Repeat("t", 65), nil)},
		"the tag contains NUL":                          {put("a", "\x00", nil)},
		"and the limit is 33554432":                     {put("a", "", large)},
		"larger than the limit of 67108864 bytes":       {put("a", "", large[1:]), put("b", "", large[2:])},
		"10001 writes, and the limit is 10000":          make([]storage.Write, 10_001),
		`names record "a" twice`:                        {put("a", "", nil), put("a", "", nil)},
		`names record "b" twice`:                        {put("b", "", nil), put("a", "", nil), {Action: storage.Check, Key: "b"}},
		"the new version 0 is not positive":             {{Action: storage.Put, Key: "a"}},
		"the new version 4 is the one that it replaces": {{Action: storage.Put, Key: "a", Expect: 4, Version: 4}},
		"the expected version -1 is negative":           {{Action: storage.Check, Key: "a", Expect: -1}},
		"only a Put has a new version":                  {{Action: storage.Delete, Key: "a", Version: 4}},
	} {
		err := storage.Validate(writes...)
		assert.ErrorIs(t, err, storage.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestValidateSaysWhatIsWrongWithAQuery(t *testing.T) {
	for want, q := range map[string]storage.Query{
		"both a prefix and keys":             {Prefix: "a", Keys: []string{}},
		"10001 keys, and the limit is 10000": {Keys: make([]string, 10_001)},
		"10001 tags, and the limit is 10000": {Tags: make([]string, 10_001)},
		"the offset -1 is negative":          {Offset: -1},
		"the limit -1 is negative":           {Limit: -1},
		"the prefix is not valid UTF-8":      {Prefix: "é"[:1]},
		"the key to list after contains NUL": {After: "\x00"},
		"the key is empty":                   {Keys: []string{"a", ""}},
		"a tag has 65 bytes":                 {Tags: []string{strings.Repeat("t", 65)}},
	} {
		assert.ErrorIs(t, q.Validate(), storage.ErrInvalid, want)
		assert.ErrorContains(t, q.Validate(), want)
	}
}

func TestAConflictIsRecognisedThroughWrapping(t *testing.T) {
	err := fmt.Errorf("renew: %w", &storage.ConflictError{Key: "lease\x1fa"})
	assert.ErrorIs(t, err, storage.ErrConflict)
	assert.NotErrorIs(t, err, storage.ErrInvalid)
	assert.EqualError(t, err, `renew: conflict with another writer on record "lease\x1fa"`)
}
