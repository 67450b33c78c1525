package storagetest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drydock/drydock/storage"
)

// awkwardKeys trip up collations, LIKE patterns, quoting, and prefixes that are
// turned into ranges.
var awkwardKeys = []string{
	"\x01", " ", `"`, "%", "'", "007", "10", "7", "A", "B", "NULL", `\`, "_",
	"a", "a\x01", "a\x1f", "a\x1fb", "a ", "a%", "a*", "a/b", `a\`, "a_", "aB", "ab", "a\x7f", "a\u0080", "a\U0010ffff", "a\U0010ffffz",
	"b", "e\u0301", "z", "{a,b}", "\u00e9", "\u07ff", "\u0800", "\u2028", "\ud7ff", "\ud7ffa", "\ue000", "\ufffd", "\uffff", "\U00010000",
	"\U0010ffff", strings.Repeat("\U0010ffff", storage.MaxKeySize/utf8.UTFMax),
}

// testOrder uses each awkward key as a key, a prefix and a place to go on from.
func testOrder(s subject) {
	m := model{}
	var puts []storage.Write
	for _, key := range slices.Backward(awkwardKeys) {
		m[key] = create(key)
		puts = append(puts, m[key])
	}
	s.commit(puts...)
	queries := []storage.Query{{}, {Keys: awkwardKeys}, {Keys: []string{}}, {Tags: []string{}}}
	for _, key := range awkwardKeys {
		s.wantGet(m[key])
		s.wantCount(key, m.count(key))
		queries = append(queries, storage.Query{Prefix: key}, storage.Query{After: key, Limit: 2})
	}
	for _, q := range queries {
		s.wantList(q, m.list(q)...)
		q.Reverse = true
		s.wantList(q, m.list(q)...)
	}
}

// testQueries compares the store with a model over seeded commits and queries.
func testQueries(s subject) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(length int) (text string) {
		for range length {
			text += []string{"a", "b", "B", "\x1f", "é"}[random.IntN(5)]
		}
		return text
	}
	key := func() string { return text(1 + random.IntN(4)) }
	sometimes := func() bool { return random.IntN(3) == 0 }
	m := model{}
	for range 25 {
		writes := map[string]storage.Write{}
		for range random.IntN(80) {
			k := key()
			expect := m[k].Version
			choices := []storage.Write{check(k, expect), remove(k, expect), put(k, expect, text(1), key()), put(k, expect, "", "")}
			writes[k] = choices[random.IntN(len(choices))]
		}
		s.commit(slices.Collect(maps.Values(writes))...)
		m.apply(writes)

		for range 12 {
			q := storage.Query{Prefix: text(random.IntN(3)), Reverse: sometimes()}
			s.wantCount(q.Prefix, m.count(q.Prefix))
			if sometimes() {
				q.Prefix = ""
				for range 1 + random.IntN(40) {
					q.Keys = append(q.Keys, key())
				}
			}
			for sometimes() {
				q.Tags = append(q.Tags, text(random.IntN(2)))
			}
			if sometimes() {
				q.After = key()
			}
			if sometimes() {
				q.Offset = random.IntN(8)
			}
			if sometimes() {
				q.Limit = random.IntN(8)
			}
			s.wantList(q, m.list(q)...)
		}
	}
	s.wantOnly(slices.Collect(maps.Values(m))...)
}

func (s subject) wantCount(prefix string, want map[string]int) {
	s.Helper()
	if got, err := s.store.Count(s.Context(), prefix); err != nil || !maps.Equal(got, want) {
		s.Fatalf("Count(%.60q) returned %#v and %v, want %#v", prefix, got, err, want)
	}
}

// model is the contract at its plainest: the last put of each record.
type model map[string]storage.Write

func (m model) apply(writes map[string]storage.Write) {
	for key, w := range writes {
		switch w.Action {
		case storage.Put:
			m[key] = w
		case storage.Delete:
			delete(m, key)
		}
	}
}

func (m model) list(q storage.Query) []storage.Write {
	var puts []storage.Write
	for key, w := range m {
		if strings.HasPrefix(key, q.Prefix) &&
			(q.Keys == nil || slices.Contains(q.Keys, key)) &&
			(len(q.Tags) == 0 || slices.Contains(q.Tags, w.Tag)) &&
			(q.After == "" || !q.Reverse && key > q.After || q.Reverse && key < q.After) {
			puts = append(puts, w)
		}
	}
	slices.SortFunc(puts, byKey)
	if q.Reverse {
		slices.Reverse(puts)
	}
	puts = puts[min(q.Offset, len(puts)):]
	if q.Limit > 0 {
		puts = puts[:min(q.Limit, len(puts))]
	}
	return puts
}

func (m model) count(prefix string) map[string]int {
	counts := map[string]int{}
	for _, w := range m.list(storage.Query{Prefix: prefix}) {
		counts[w.Tag]++
	}
	return counts
}
