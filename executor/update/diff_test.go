package update_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/storage/memory"
)

// idle is a workload for tests that only make requests.
type idle[S any] struct{ update.Workload[S] }

func revisionOf[S any](t *testing.T, spec S, ignore ...string) (update.Revision, error) {
	t.Helper()
	u, err := update.New(update.Config[S]{
		Name: "w", Workload: idle[S]{}, Keeper: update.InStore(memory.New()), Fields: update.Fields{Ignore: ignore},
	})
	require.NoError(t, err)
	refusal := u.Set(t.Context(), spec)
	status, err := u.Status(t.Context())
	require.NoError(t, err)
	if refusal != nil {
		require.Equal(t, update.Status{State: update.NoUpdate}, status, "a bad spec changes nothing")
		return update.Revision{}, refusal
	}
	return status.History[0], nil
}

func TestTheCanonicalForm(t *testing.T) {
	for _, tc := range []struct{ spec, ignore, want string }{
		{`{"b": 1, "a": {"d": [2, 1], "c": null}}`, "", `{"a":{"c":null,"d":[2,1]},"b":1}`},
		{`[1.0, 10e-1, 1E2, -0.0, 0.50, 15e-1, -25e-3, 1e300, 10e-301]`, "", `[1,1,100,0,0.5,1.5,-0.025,1e300,1e-300]`},
		{`[9007199254740993, 0.1000000000000000000001]`, "", `[9007199254740993,0.1000000000000000000001]`},
		{`["\u0041", "1", true]`, "", `["A","1",true]`},
		{`{"job": {"restart": "never", "jar": "a"}}`, "job.restart", `{"job":{"jar":"a"}}`},
		{`{"job": {"restart": "never"}, "empty": {}}`, "job.restart", `{"empty":{}}`},
		{`{"job": {"a": 1}, "jobs": 2}`, "job", `{"jobs":2}`},
		{`{"pods": [{"note": 1, "a": 2}, {"note": 3}]}`, "pods[*].note", `{"pods":[{"a":2},{}]}`},
		{`{"pods": [1, 2]}`, "pods[0]", `{"pods":[null,2]}`},
		{`{"x": {"note": 1, "a": 2}, "y.z": {"note": 1, "a": 3}}`, "*.note", `{"x":{"a":2},"y.z":{"a":3}}`},
		{`{"a.b": 1, "a": {"b": 2}, "*": 3}`, `["a.b"] ["*"]`, `{"a":{"b":2}}`},
	} {
		revision, err := revisionOf(t, json.RawMessage(tc.spec), strings.Fields(tc.ignore)...)
		require.NoError(t, err)
		assert.Equal(t, tc.want, revision.Spec)
	}
}

func TestARevisionIsNamedByItsDigest(t *testing.T) {
	fromStruct, err := revisionOf(t, spec{Image: "v1", Replicas: 2, Restart: "always"}, "restart")
	require.NoError(t, err)
	fromText, err := revisionOf(t, json.RawMessage(`{"replicas": 2.0, "image": "v1"}`))
	require.NoError(t, err)
	assert.Equal(t, "5a855d3f0ccf6aba23c6335b562bb564", fromStruct.Name)
	assert.Equal(t, fromStruct.Name, fromText.Name)
}

type oneWay struct{}

func (oneWay) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

func TestASpecWithNoCanonicalFormIsRefused(t *testing.T) {
	type link struct {
		Next *link `json:"next"`
	}
	type pod struct {
		Ignored func() `json:"-"`
		Load    float64
	}
	loop := &link{}
	loop.Next = loop
	for want, spec := range map[string]any{
		"json: unsupported value: NaN":                   map[string]any{"pods": []pod{{}, {Load: math.NaN()}}},
		"json: unsupported type: chan int":               map[string]any{"done": make(chan int)},
		"json: unsupported type: map[bool]int":           map[string]any{"m": map[bool]int{true: 1}},
		"json: error calling MarshalJSON":                map[string]any{"raw": json.RawMessage("{")},
		"encountered a cycle":                            loop,
		"deeper than the limit of 64 levels":             json.RawMessage(strings.Repeat("[", 99) + strings.Repeat("]", 99)),
		"spec.a.b: the key is given twice":               json.RawMessage(`{"a": {"b": 1, "b": 2}}`),
		"spec[0]: the number 1e99999999 is out of range": json.RawMessage(`[1e99999999]`),
		"the limit is 32 KiB":                            strings.Repeat("a", 32<<10),
	} {
		_, err := revisionOf(t, spec)
		assert.ErrorContains(t, err, want)
	}
	_, err := revisionOf(t, oneWay{})
	assert.ErrorContains(t, err, "cannot be read back")
}

func TestInvalidUTF8IsRefusedAndNotReplaced(t *testing.T) {
	for _, spec := range []any{map[string]string{"a": "\xff"}, map[string]string{"\xff": ""}, json.RawMessage("\"\xff\""), []string{`\ufffd`, "\xff"}} {
		_, err := revisionOf(t, spec)
		assert.ErrorContains(t, err, "not valid UTF-8")
	}
	_, err := revisionOf(t, []string{`\ufffd`, "\ufffd"})
	assert.NoError(t, err)
	_, err = revisionOf(t, json.RawMessage(`"\ufffd"`))
	assert.NoError(t, err)
}

func TestDiffNamesFieldsByPath(t *testing.T) {
	fields := update.Fields{Ignore: []string{"restart"}, Scale: []string{"workers.replicas", "pools[*].size"}}
	type diff = []update.Difference
	for _, tc := range []struct {
		from, to string
		want     diff
	}{
		{`{"a": 1, "restart": 1}`, `{"restart": 2, "a": 1.0}`, nil},
		{`{"workers": {"replicas": 1, "memory": "1Gi"}}`, `{"workers": {"replicas": 2, "memory": "2Gi"}}`,
			diff{{Path: "workers.memory", From: `"1Gi"`, To: `"2Gi"`}, {Path: "workers.replicas", From: "1", To: "2", Scale: true}}},
		{`{}`, `{"workers": {"replicas": 2}}`, diff{{Path: "workers.replicas", To: "2", Scale: true}}},
		{`{"pools": [{"size": 1}, "x"]}`, `{"pools": [{"size": 2}]}`,
			diff{{Path: "pools[0].size", From: "1", To: "2", Scale: true}, {Path: "pools[1]", From: `"x"`}}},
		{`{"x.y": null}`, `{"z": {}}`, diff{{Path: `["x.y"]`, From: "null"}, {Path: "z", To: "{}"}}},
		{`{"a": {"b": 1}}`, `{"a": [1]}`, diff{{Path: "a", From: `{"b":1}`, To: "[1]"}}},
		{`1`, `"1"`, diff{{From: "1", To: `"1"`}}},
	} {
		got, err := update.Diff(json.RawMessage(tc.from), json.RawMessage(tc.to), fields)
		require.NoError(t, err)
		assert.Equal(t, tc.want, got)
	}

	for _, bad := range []string{"", ".a", "a.", "a[", "a[x]", "a[01]", "a b", `a["x]`, `a["\q"]`, "a*"} {
		_, err := update.Diff(1, 2, update.Fields{Ignore: []string{bad}})
		assert.ErrorContains(t, err, "Fields.Ignore[0]", bad)
	}
	for _, pair := range [][2]float64{{math.Inf(1), 1}, {1, math.Inf(1)}} {
		_, err := update.Diff(pair[0], pair[1], fields)
		assert.ErrorContains(t, err, "unsupported value")
	}
}

func FuzzTheCanonicalFormIsItsOwn(f *testing.F) {
	f.Add(`{"b": [1.50, -0e3, {"a.b": "\u00e9<"}], "a": null}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := revisionOf(t, json.RawMessage(text))
		if err != nil {
			return
		}
		second, err := revisionOf(t, json.RawMessage(first.Spec))
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}
