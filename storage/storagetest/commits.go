package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

func testEmpty(s subject) {
	s.commit()
	s.wantAbsent("a")
	s.wantOnly()
	s.wantCount("", nil)
}

// testExpectations tries each action with each expectation.
func testExpectations(s subject) {
	first := create("a")
	other := record.NewVersion()
	refuse := func(expect storage.Version) {
		s.Helper()
		for _, w := range []storage.Write{put("a", expect, "", ""), remove("a", expect), check("a", expect)} {
			s.wantConflict([]storage.Write{w}, "a")
		}
	}
	refuse(other)
	s.commit(check("a", 0))
	s.commit(remove("a", 0))
	s.wantOnly()

	s.commit(first)
	refuse(0)
	refuse(other)
	s.commit(check("a", first.Version))
	s.wantGet(first)

	second := put("a", first.Version, "", "")
	s.commit(second)
	refuse(first.Version)
	s.wantGet(second)

	s.commit(remove("a", second.Version))
	refuse(second.Version)
	s.wantAbsent("a")

	again := create("a")
	s.commit(again)
	s.wantOnly(again)
}

// testAtomicity spoils a commit of every kind of write in each way, with the bad
// write first, in the middle and last, both by position and by key.
func testAtomicity(s subject) {
	var before []storage.Write
	for _, key := range []string{"a", "b-updated", "c-deleted", "m", "x-checked", "z"} {
		before = append(before, create(key))
	}
	s.commit(before...)
	good := []storage.Write{
		put("b-updated", before[1].Version, "changed", "second"), remove("c-deleted", before[2].Version),
		create("w-created"), check("x-checked", before[4].Version), check("y-absent", 0),
	}
	for i, key := range []string{"a", "m", "z"} {
		stale := record.NewVersion()
		for _, bad := range []storage.Write{
			create(key), put(key, stale, "", ""), remove(key, stale), check(key, stale), check(key, 0),
			put(key+"-absent", stale, "", ""), remove(key+"-absent", stale), check(key+"-absent", stale),
		} {
			s.wantConflict(slices.Insert(slices.Clone(good), i*len(good)/2, bad), bad.Key)
			s.wantOnly(before...)
		}
	}
	// A store may take another path for many writes of one kind.
	many := make([]storage.Write, 100)
	for i := range many {
		many[i] = create(fmt.Sprintf("%c%d", 'a'+i%26, i))
	}
	for _, at := range []int{0, 37, len(many)} {
		s.wantConflict(slices.Insert(slices.Clone(many), at, create("m")), "m")
		s.wantOnly(before...)
	}
	s.commit(good...)
	s.wantOnly(before[0], good[0], before[3], good[2], before[4], before[5])
}

// testManyUpdates is for a store that takes another path for many writes of one kind.
func testManyUpdates(s subject) {
	created := make([]storage.Write, 87)
	updates := make([]storage.Write, len(created))
	for i := range created {
		created[i] = create(fmt.Sprintf("%02d", i))
		updates[i] = put(created[i].Key, created[i].Version, fmt.Sprint("tag ", i), strings.Repeat("v", i))
	}
	s.commit(created...)
	for at := 0; at < len(created); at += 7 {
		stale := put(created[at].Key, created[at+1].Version, "", "")
		missing := put(created[at].Key+"-missing", created[at].Version, "", "")
		for _, bad := range []storage.Write{stale, missing} {
			spoiled := slices.Clone(updates)
			spoiled[at] = bad
			s.wantConflict(spoiled, bad.Key)
			s.wantOnly(created...)
		}
	}
	bothMissing := []storage.Write{put("00-a", created[0].Version, "", ""), put("00-b", created[0].Version, "", "")}
	s.wantConflict(slices.Concat(bothMissing, updates), "00-a", "00-b")
	s.commit(updates...)
	s.wantOnly(updates...)
}

// testResending is what a writer does that did not hear the first answer.
func testResending(s subject) {
	a := create("a")
	s.commit(a)
	update, insert := put("a", a.Version, "", "second"), create("b")
	for _, w := range []storage.Write{update, insert} {
		s.commit(w)
		s.wantConflict([]storage.Write{w}, w.Key)
	}
	s.wantOnly(update, insert)
}

func testExactness(s subject) {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	values := []string{"", "\x00", string(everyByte), `{"b": 1.0,  "a":"\u0000", "b":2}`, `\x41`, "007", "NULL", "tail "}
	tags := []string{"", " ", "NULL", "007", "Done", "done", `"'\,{}`, "é\x1f"}
	var puts []storage.Write
	for i, value := range values {
		puts = append(puts, put(fmt.Sprint("k", i), 0, tags[i], value))
	}
	puts[0].Value, puts[1].Version, puts[2].Version = nil, 1, math.MaxInt64
	s.commit(puts...)
	s.wantOnly(puts...)
	for i, old := range puts {
		s.wantGet(old)
		s.wantList(storage.Query{Tags: []string{old.Tag}}, old)
		puts[i] = put(old.Key, old.Version, old.Tag, values[len(values)-1-i])
	}
	puts[len(puts)-1].Value = nil
	s.commit(puts...)
	s.wantOnly(puts...)
}

// testArguments wants a store to sort copies, since a writer may send the same
// slice again, and to keep no slice of writes, which a writer may reuse.
func testArguments(s subject) {
	puts := []storage.Write{create("c"), create("a"), create("b")}
	writes := slices.Clone(puts)
	s.commit(writes...)
	if !reflect.DeepEqual(writes, puts) {
		s.Fatal("Commit changed its writes")
	}
	clear(writes)
	q := storage.Query{Keys: []string{"c", "a", "c"}, Tags: []string{"z", "new"}}
	clear(s.list(q))
	if !slices.Equal(q.Keys, []string{"c", "a", "c"}) || !slices.Equal(q.Tags, []string{"z", "new"}) {
		s.Fatal("List changed its query")
	}
	s.wantOnly(puts...)
}

func testInvalid(s subject) {
	want := func(what string, err error) {
		s.Helper()
		if !errors.Is(err, storage.ErrInvalid) {
			s.Errorf("%s returned %v, want ErrInvalid", what, err)
		}
	}
	ctx := s.Context()
	for name, bad := range map[string]storage.Write{
		"no action":     {Key: "b"},
		"no version":    {Action: storage.Put, Key: "b"},
		"one key twice": check("a", 0),
		"an empty key":  create(""),
		"NUL in a key":  create("b\x00"),
		"a long key":    create(strings.Repeat("k", storage.MaxKeySize+1)),
		"a long tag":    put("b", 0, strings.Repeat("t", storage.MaxTagSize+1), ""),
		"a large value": {Action: storage.Put, Key: "b", Version: 1, Value: make([]byte, storage.MaxValueSize+1)},
	} {
		want("Commit with "+name, s.store.Commit(ctx, create("a"), bad))
	}
	s.wantOnly()
	for _, q := range []storage.Query{{Prefix: "a", Keys: []string{"a"}}, {Prefix: "\xff"}, {After: "\x00"}, {Limit: -1}, {Offset: -1}} {
		_, err := s.store.List(ctx, q)
		want("List("+describe(q)+")", err)
	}
	_, err := s.store.Get(ctx, "\xff")
	want("Get of a key that is not UTF-8", err)
	_, err = s.store.Count(ctx, "\x00")
	want("Count of a prefix with NUL", err)
}

func testLimits(s subject) {
	if testing.Short() {
		s.Skip("writes 64 MiB")
	}
	// Random hex digits, because a database may compress a key to fit its index.
	var long strings.Builder
	for i := uint64(1); long.Len() < storage.MaxKeySize; i++ {
		fmt.Fprintf(&long, "%016x", i*i*0x9e3779b97f4a7c15)
	}
	widest := put(long.String(), 0, strings.Repeat("t", storage.MaxTagSize), "")
	s.commit(widest)
	s.wantList(storage.Query{Prefix: widest.Key, Tags: []string{widest.Tag}}, widest)

	puts, keys := make([]storage.Write, storage.MaxCommitWrites), make([]string, storage.MaxCommitWrites)
	for i := range puts {
		keys[i] = fmt.Sprintf("many/%05d", i)
		puts[i] = create(keys[i])
	}
	s.commit(puts...)
	s.wantList(storage.Query{Keys: keys}, puts...)
	s.wantList(storage.Query{Prefix: "many/"}, puts...)

	a, b := put("x", 0, "", ""), put("y", 0, "", "")
	a.Value = bytes.Repeat([]byte{0xfe}, storage.MaxValueSize)
	b.Value = a.Value[:storage.MaxCommitSize-storage.MaxValueSize-len(a.Key)-len(b.Key)]
	s.commit(a, b)
	s.wantGet(a)
}

func testCancellation(s subject) {
	a := create("a")
	s.commit(a)
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	_, getErr := s.store.Get(ctx, "a")
	_, listErr := s.store.List(ctx, storage.Query{})
	_, countErr := s.store.Count(ctx, "")
	for method, err := range map[string]error{"Get": getErr, "List": listErr, "Count": countErr, "Commit": s.store.Commit(ctx, create("b"))} {
		if !errors.Is(err, context.Canceled) {
			s.Errorf("%s with a cancelled context returned %v, want context.Canceled", method, err)
		}
	}
	s.wantOnly(a)
}
