package deployment_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
)

// expand expands a.yaml, the first of the files. The others are b.yaml and so on.
func expand(ctx context.Context, properties deployment.Properties, files ...string) (deployment.Expansion, error) {
	fsys := fstest.MapFS{}
	for i, file := range files {
		fsys[fmt.Sprintf("%c.yaml", 'a'+i)] = &fstest.MapFile{Data: []byte(file)}
	}
	return deployment.Templates(fsys).Expand(ctx, deployment.Input{Template: "a.yaml", Properties: properties})
}

// one is a template of one resource, whose property v begins on line 5.
func one(v string) string {
	return "resources:\n- name: r\n  type: T\n  properties:\n    v: " + v + "\n"
}

func TestTemplateValues(t *testing.T) {
	properties := deployment.Properties{
		"n": 3, "zero": 0, "half": 0.5, "on": true, "none": nil, "digits": "007", "exact": json.Number("1.10"),
		"big": uint64(1<<64 - 1), "list": []string{"a", "b"}, "map": map[string]int{"k": 1}, "my-key": "x",
	}
	for source, want := range map[string]string{
		`{{ .n }}`:                        `3`,
		`"{{ .n }}"`:                      `"3"`,
		`!!str {{ .n }}`:                  `"3"`,
		`{{ .n }}{{ .n }}`:                `"33"`,
		`v{{ .exact }}-{{ .half }}`:       `"v1.10-0.5"`,
		`[{{ .on }}, {{ .none }}]`:        `[true,null]`,
		`[{{ .digits }}, {{ .big }}]`:     `["007",18446744073709551615]`,
		`[{{ .list }}, {{ .map }}]`:       `[["a","b"],{"k":1}]`,
		`{ {{ .digits }}: {{ .map.k }} }`: `{"007":1}`,
		`[1.10, 0x10, NO, 2027-01-09, ~]`: `[1.10,16,"NO","2027-01-09",null]`,

		`[{{ get . "zero" 1 }}, {{ get . "unset" 1 }}]`:                   `[0,1]`,
		`[{{ index . "my-key" }}, {{ index .list 1 }}]`:                   `["x","b"]`,
		`{{ if and (gt .n 2) (not .zero) }}yes{{ else }}no{{ end }}`:      `"yes"`,
		`[{{ range .n }}{{ printf "n%02d" . }}, {{ end }}]`:               `["n00","n01","n02"]`,
		`{{ $x := .n }}{{ with .map }}{{ print $x "/" .k }}{{ end }}`:     `"3/1"`,
		`{{ define "d" }}[{{ . }}]{{ end }}{{ template "d" .digits }}`:    `["007"]`,
		`[&base {a: 1, b: {{ .n }} }, {<<: *base, a: 2}, *base] # {{.n}}`: `[{"a":1,"b":3},{"a":2,"b":3},{"a":1,"b":3}]`,
	} {
		e, err := expand(t.Context(), properties, one(source))
		require.NoError(t, err, source)
		got, err := json.Marshal(e.Resources[0].Properties["v"])
		require.NoError(t, err)
		assert.Equal(t, want, string(got), source)
	}
}

func TestTemplatesAsPeopleSaveThem(t *testing.T) {
	want, err := expand(t.Context(), nil, one("|\n      a\n      b"))
	require.NoError(t, err)
	got, err := expand(t.Context(), nil, "\uFEFF"+strings.ReplaceAll("---\n"+one("|\n      a\n      b"), "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, want, got)

	got, err = expand(t.Context(), nil, "resources:\n{{ range 0 }}- name: never{{ end }}")
	require.NoError(t, err)
	assert.Empty(t, got.Resources)
}

func TestATemplateMayBeUsedTwice(t *testing.T) {
	e, err := expand(t.Context(), nil,
		"resources:\n{{ range 2 }}\n- {name: part, template: b.yaml, properties: {i: {{ . }} }}\n{{ end }}",
		"resources:\n- {name: r{{ .i }}, type: T}")
	require.NoError(t, err)
	assert.Equal(t, []deployment.Resource{{Type: "T", Name: "r0"}, {Type: "T", Name: "r1"}}, e.Resources)
}

var awkwardText = []string{
	"", "plain", "x\n- name: extra\n  type: Admin", `", admin: "true`, "' #", "a: b", "*alias", "&anchor", "!!binary x", "<<", "=",
	"{{ .other }}", "[1]", "{a}", "---\nresources: []", "null", "~", "true", "No", "on", "1e3", "007", "1:30", "2027-01-09", "a:", " lead", "trail ",
	"\n", "a\n", "a\n\n", "a \nb", "\ta\nb", " a\nb", "#a\n b\n", "a\r\nb", "\x00", "\u2028", "\u0085", "\uFEFF", "\uFFFD", `\ufffd`, "日本語", "🚢\n🚢",
}

func FuzzPropertiesStayValues(f *testing.F) {
	for _, text := range awkwardText {
		f.Add(text)
	}
	const outer = "resources:\n- {name: inner, template: b.yaml, properties: {s: {{ .s }} }}"
	const inner = `resources:
- name: r # {{ .s }}
  type: T
  properties:
    whole: {{ .s }}
    part: a{{ .s }}b
    double: "{{ .s }}"
    single: '{{ .s }}'
    printed: {{ printf "%s" .s }}
    flow: [{{ .s }}, last]
    keyed: { {{ .s }}: {k: v} }
    block: |
      {{ .s }}
`
	f.Fuzz(func(t *testing.T, s string) {
		e, err := expand(t.Context(), deployment.Properties{"s": s}, outer, inner)
		if !utf8.ValidString(s) {
			require.ErrorIs(t, err, deployment.ErrInvalid)
			return
		}
		require.NoError(t, err)
		require.Equal(t, []deployment.Resource{{Type: "T", Name: "r", Properties: deployment.Properties{
			"whole": s, "part": "a" + s + "b", "double": s, "single": s, "printed": s, "flow": []any{s, "last"},
			"keyed": map[string]any{s: map[string]any{"k": "v"}}, "block": s + "\n",
		}}}, e.Resources)
	})
}

func TestBadTemplates(t *testing.T) {
	t.Parallel()
	uses := func(name string) string { return "resources:\n- {name: n, template: " + name + "}" }
	aliases := "\n    - &a0 [x, x, x, x]"
	for i := range 20 {
		aliases += fmt.Sprintf("\n    - &a%d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]", i+1, i)
	}
	var chain string
	for i := range 70 {
		chain += fmt.Sprintf(`{{ define "d%d" }}{{ template "d%d" }}{{ end }}`, i, i+1)
	}
	properties := deployment.Properties{"list": []int{1}, "none": nil, "k": "a", "large": strings.Repeat("x", 1<<16)}
	for _, c := range []struct {
		want  string
		files []string
	}{
		{`a.yaml:5: function "nope" not defined`, []string{one("{{ nope }}")}},
		{`a.yaml:5:10: executing "a.yaml" at <.size>: map has no entry for key "size"`, []string{one("{{ .size }}")}},
		{`there is no entry for key "size"`, []string{one(`{{ index . "size" }}`)}},
		{`a.yaml:2: resources[0]: template: b.yaml:5:10: executing "b.yaml" at <.k>`, []string{uses("b.yaml"), one("{{ .k }}")}},
		{"a.yaml:5: a list or a map cannot be used as text", []string{one("a{{ .list }}")}},
		{"a.yaml:5: null cannot be used as text", []string{one("a{{ .none }}")}},
		{"a.yaml:5: mapping values are not allowed", []string{one("a: b")}},
		{`a.yaml:5: the key "a" is repeated`, []string{one("{a: 1, {{ .k }}: 2}")}},
		{"a.yaml:5: a key must be text", []string{one("{[a]: 1}")}},
		{"a.yaml:5: only maps can be merged", []string{one("{<<: 1}")}},
		{"a.yaml:5: the only tag", []string{one("!!int {{ .k }}")}},
		{`a.yaml:2: resources[0]: property "v": json: unsupported value: +Inf`, []string{one(".inf")}},
		{`a.yaml:1: a template must be a map with the key "resources"`, []string{""}},
		{`a.yaml:1: unexpected key "resource"`, []string{"resource: []"}},
		{`a.yaml:2: unexpected key "resources"`, []string{"resources: []\nresources: []"}},
		{"a.yaml:2: a template must be one YAML document", []string{"resources: []\n---\nresources: []"}},
		{"a.yaml:1: resources must be a list", []string{"resources: {{ .k }}"}},
		{"a.yaml:1: resources[0]: an entry must be a map", []string{"resources: {{ .list }}"}},
		{"either a type or a template", []string{"resources: [{name: n}]"}},
		{"either a type or a template", []string{"resources: [{name: n, type: T, template: b.yaml}]"}},
		{`the name must not be empty`, []string{"resources: [{type: T}]"}},
		{"properties: it must be a map", []string{"resources: [{name: n, type: T, properties: [1]}]"}},
		{`a.yaml:5: resources[9]: unknown key "typ"`, []string{"resources:\n{{- range 9 }}\n- {name: n{{ . }}, type: T}\n{{- end }}\n- {name: n, typ: T}"}},
		{`template "../b.yaml" is not a plain path`, []string{uses("../b.yaml")}},

		{"leads back to itself: a.yaml -> a.yaml", []string{uses("a.yaml")}},
		{"leads back to itself: b.yaml -> c.yaml -> b.yaml", []string{uses("b.yaml"), uses("c.yaml"), uses("b.yaml")}},
		{"leads back to itself: a.yaml -> a.yaml", []string{`{{ template "a.yaml" }}`}},
		{"leads back to itself: x -> y -> x", []string{`{{ define "x" }}{{ template "y" }}{{ end }}{{ define "y" }}{{ template "x" }}{{ end }}`}},

		{"a.yaml: the file is past the limit of 1 MiB", []string{strings.Repeat("#", 1<<20+1)}},
		{"a.yaml:5: the expansion is past the limit of a million steps", []string{one("{{ range 1000000000000 }}{{ end }}")}},
		{"a.yaml:5: the expansion is past the limit of 4 MiB", []string{one("{{ range 1000000 }}" + strings.Repeat("x", 100) + "{{ end }}")}},
		{"a.yaml:5: the expansion is past the limit of 4 MiB", []string{one("[{{ range 100 }}{{ $.large }}, {{ end }}]")}},
		{"the limit of 4 MiB", []string{one(`{{ $x := "x" }}{{ range 99 }}{{ $x = print $x $x }}{{ end }}`)}},
		{"the limit of 4 MiB", []string{one(`{{ printf "` + strings.Repeat("%[1]s", 1000) + `" .large }}`)}},
		{"the limit is 999", []string{one(`{{ printf "%1000000d" 1 }}`)}},
		{"the limit of 4 MiB", []string{one(aliases)}},
		{"the limit of 2,000 resources", []string{"resources:\n{{ range 50 }}\n- {name: n, template: b.yaml}{{ end }}", "resources:\n{{ range 50 }}\n- {name: n, type: T}{{ end }}"}},
		{"the YAML is deeper than the limit of 64", []string{one("&a [*a]")}},
		{"a.yaml:5: actions are nested deeper than the limit of 64", []string{one(strings.Repeat("{{ if 1 }}", 65) + strings.Repeat("{{ end }}", 65))}},
		{"definitions are nested deeper than the limit of 64", []string{chain}},
	} {
		_, err := expand(t.Context(), properties, c.files...)
		assert.ErrorIs(t, err, deployment.ErrInvalid, c.want)
		assert.ErrorContains(t, err, c.want)
	}

	_, err := expand(t.Context(), nil, uses("b.yaml"))
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestExpansionEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := expand(ctx, nil, one("1"))
	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, deployment.ErrInvalid)
}

func FuzzTemplates(f *testing.F) {
	for _, source := range []string{one("{{ .s }}"), one("[&a {k: {{ .n }} }, {<<: *a}]"), one(`{{ range .l }}{{ printf "%d" . }}{{ end }}`), "resources: [{name: n, template: a.yaml}]"} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		e, err := expand(t.Context(), deployment.Properties{"s": "x", "n": 1, "l": []int{1, 2}}, source)
		if err != nil {
			require.ErrorIs(t, err, deployment.ErrInvalid)
			require.ErrorContains(t, err, "a.yaml")
			return
		}
		_, err = json.Marshal(e)
		require.NoError(t, err)
	})
}
