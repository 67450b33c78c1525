package document_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/document"
)

func TestValuesAreReadAsTyped(t *testing.T) {
	require.NoError(t, document.Decode([]byte("\ufeff"+`{"Version": 1.10, "on": "yes", "n": "007", "wait": "1d12h", "none": null,
		"at": "2027-01-09T22:00:00+01:00", "mode": "FAST", "one": "a\"é", "labels": {"b": true, "a": 2}}`), func(v document.Value) {
		o := v.Object("version", "on", "n", "wait", "none", "at", "mode", "one", "labels", "missing")
		assert.Equal(t, "1.10", o.Get("version").Text())
		assert.Equal(t, "Version", o.Get("version").Place())
		assert.True(t, o.Get("on").Bool())
		assert.Equal(t, 7, o.Get("n").Int())
		assert.Equal(t, 36*time.Hour, o.Get("wait").Duration())
		assert.Equal(t, time.Date(2027, 1, 9, 21, 0, 0, 0, time.UTC), o.Get("at").Time())
		assert.Equal(t, "fast", o.Get("mode").Word("slow", "fast"))
		assert.True(t, o.Get("none").Written() && !o.Get("none").Present())
		assert.False(t, o.Get("missing").Written() || o.Get("missing").Bool())
		var read []string
		for item := range o.Get("one").OneOrList() {
			read = append(read, item.Text())
		}
		for key, value := range o.Get("labels").Entries() {
			read = append(read, key, value.Text())
		}
		assert.Equal(t, []string{`a"é`, "b", "true", "a", "2"}, read)
	}))
}

func TestAllFaultsAreCollected(t *testing.T) {
	err := document.Decode([]byte(`{"rules": [{"on": "maybe"},
		{"on": [], "ON": true},
		{"mdoe": 1, "mode": "fsat", "mode": 2}, 4],
		"\u001b[2J": 1}`), func(v document.Value) {
		for rule := range v.Object("rules").Get("rules").List() {
			o := rule.Object("on", "mode")
			o.Get("on").Bool()
			o.Get("mode").Word("fast", "slow")
		}
	})
	assert.Equal(t, document.Faults{
		{Place: "rules[0].on", Line: 1, Message: `want true or false, not "maybe"`},
		{Place: "rules[1].ON", Line: 2, Message: `repeated key "ON" (keys ignore letter case)`},
		{Place: "rules[1].on", Line: 2, Message: "want a single value, not a list"},
		{Place: "rules[2].mdoe", Line: 3, Message: `unknown key "mdoe" (did you mean "mode"?)`},
		{Place: "rules[2].mode", Line: 3, Message: `repeated key "mode"`},
		{Place: "rules[2].mode", Line: 3, Message: `unknown value "fsat" (did you mean "fast"?)`},
		{Place: "rules[3]", Line: 3, Message: "want an object, not a single value"},
		{Place: `"\x1b[2J"`, Line: 4, Message: `unknown key "\x1b[2J" (want one of rules)`},
	}, err)
}

func TestBadDocumentsAreRefused(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for _, c := range [][2]string{
		{" \n", "empty"},
		{"{\n\"a\": 1,\n}", "line 3: not valid JSON"},
		{"{} {}", "not valid JSON"},
		{"[\n\"\xff\"]", "line 2: the text is not valid UTF-8"},
		{"[" + strings.Repeat("0,", 3e6) + "0]", "more values than the limit"},
		{nested(65), "limit of 64 levels"},
		{nested(20_000), "limit of 64 levels"},
		{strings.Repeat(" ", document.MaxSize) + "1", "limit of 16 MiB"},
	} {
		_, err := document.Parse([]byte(c[0]))
		assert.ErrorContains(t, err, c[1])
	}
	_, err := document.Parse([]byte(nested(64)))
	assert.NoError(t, err)
}

func TestDurations(t *testing.T) {
	for text, d := range map[string]time.Duration{
		"0s": 0, "45m": 45 * time.Minute, "2h": 2 * time.Hour, "1h30m": 90 * time.Minute, "24h": 24 * time.Hour, "10s": 10 * time.Second,
		"7d": 168 * time.Hour, "-7d": -168 * time.Hour, "1h5s": time.Hour + 5*time.Second, "1.5s": 1500 * time.Millisecond,
		"2562047h47m16.854775807s": math.MaxInt64,
	} {
		assert.Equal(t, text, document.FormatDuration(d))
		got, err := document.ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, d, got)
	}
	got, err := document.ParseDuration(" 1.5D30M ")
	require.NoError(t, err)
	assert.Equal(t, 36*time.Hour+30*time.Minute, got)
	for _, text := range []string{"", "5", "d", "-d", "1d5", "1d0", "1d-1h", "1h1d", "1d1d", "2 days", "200000d", "106751d24h"} {
		_, err := document.ParseDuration(text)
		assert.ErrorContains(t, err, "not a duration", text)
	}
}

// FuzzParse checks the tree against the tokens of encoding/json.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2e3, "x\\", {}], "b\n": null, "a": [[], true]}`, `"é"`, `7`, "[\xff]"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := document.Parse(data)
		if err != nil {
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
		decoder.UseNumber()
		next := func() json.Token {
			token, err := decoder.Token()
			require.NoError(t, err)
			return token
		}
		var walk func(n document.Node)
		walk = func(n document.Node) {
			switch token := next().(type) {
			case json.Delim:
				require.Equal(t, map[json.Delim]document.Kind{'[': document.List, '{': document.Map}[token], n.Kind)
				for _, child := range n.Children {
					if n.Kind == document.Map {
						require.Equal(t, next(), child.Key)
					}
					walk(child)
				}
				require.Equal(t, token+2, next(), "the closing bracket")
			case nil:
				require.Equal(t, document.Null, n.Kind)
			default:
				require.Equal(t, fmt.Sprint(token), n.Text)
			}
		}
		walk(*root)
	})
}
