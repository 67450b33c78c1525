package config_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func TestFormsOfOneFleet(t *testing.T) {
	want := orchestration.Fleet{
		{
			ID: "007", Labels: map[string]string{"name": "Ledger, 19\"", "country": "NO"},
			Windows: []window.Window{window.MustParse("Sat"), window.MustParse("Wed")},
			Freezes: []window.Window{window.MustParse("Dec 25")},
		},
		{ID: "eu/b 1%", Labels: map[string]string{"country": "1.10"}},
	}
	const header, rows = "id,name,country,window,freeze\n", "007,\"Ledger, 19\"\"\",NO,Sat;Wed,Dec 25\neu/b 1%,,1.10,,\n"
	const semicolons = "id;name;country;window;freeze\n007;Ledger, 19\";NO;\"Sat; Wed;\";Dec 25\neu/b 1%;;1.10;;\n"
	const first = `{"id": "007", "name": "Ledger, 19\"", "country": "NO", "window": ["Sat", "Wed"], "freeze": "Dec 25"}`
	const second = `{"runtimeID": "eu/b 1%", "labels": {"country": 1.10, "name": null}, "window": ""}`
	for form, text := range map[string]string{
		"CSV":                 header + rows,
		"semicolons":          semicolons,
		"a sep= line":         "sep=;\n" + semicolons,
		"a quoted sep= line":  "\"sep=,\"\n" + header + rows,
		"tabs":                "id\tname\tcountry\twindow\tfreeze\n007\t \"Ledger, 19\"\"\" \tNO\tSat;Wed\tDec 25\neu/b 1%\t\t1.10\t\t\n",
		"titles":              "Our \"fleet; all of it,,,,\nExported:,today\n,,,,\n" + header + rows,
		"a title, no gap":     "Fleet, as of March\n" + semicolons,
		"headers in any case": " RuntimeID ,NAME,Labels.Country,Window,FREEZE\n" + rows,
		"empty rows":          "\n" + header + " \n,,,,\n" + rows + ",\n",
		"empty columns":       ",id,name,,country,window,freeze,\n,007,\"Ledger, 19\"\"\",,NO,Sat;Wed,Dec 25,\n,eu/b 1%,,,1.10,,\n",
		"a last separator":    header + strings.ReplaceAll(rows, "\n", ",\n"),
		"spaces":              header + " 007 , \"Ledger, 19\"\"\" ,\tNO\u200b, Sat ; Wed ,Dec 25 \n\"eu/b 1%\" , \"\" ,1.10, , \n",
		"two exports joined":  header + strings.Replace(rows, "\n", "\n\ufeff"+header, 1),
		"a column of labels":  "id,name,labels,window,freeze\n" + strings.NewReplacer("NO", "country=NO", "1.10", "Country = 1.10;").Replace(rows),
		"JSON":                "[" + first + ",\n" + second + "]",
		"JSON Lines":          first + "\n\n" + second + "\n",
		"YAML":                "# ours\n- id: 007\n  name: Ledger, 19\"\n  country: NO\n  window: Sat;Wed\n  freeze: [Dec 25]\n-\n  ID: eu/b 1%\n  labels: {country: 1.10}\n",
		"YAML in brackets":    "[{id: 007, name: 'Ledger, 19\"', country: NO, window: Sat;Wed, freeze: Dec 25}, " + second + "]",
	} {
		got, err := config.ReadFleet("pipe", strings.NewReader(text))
		assert.NoError(t, err, form)
		assert.Equal(t, want, got, form)
	}
}

func TestALabelsKeyIsInLowerCaseUnlessInCamelCase(t *testing.T) {
	assert.JSONEq(t, `[{"id": "a", "labels": {"cost centre": "1", "globalAccountID": "2", "windows": "no", "window": "Sat"}}]`,
		mustRead(t, "fleet.csv", "id,Cost Centre,globalAccountID,Windows,labels.window\na,1,2,no,Sat\n"))
}

func TestARuntimeMayBeCalledID(t *testing.T) {
	assert.JSONEq(t, `[{"id": "NO"}, {"id": "ID"}]`, mustRead(t, "fleet.csv", "id\nNO\nID\n"))
}

func TestAFleetMayHaveNoRuntimes(t *testing.T) {
	for _, text := range []string{"id,region\n", "[]"} {
		fleet, err := config.ReadFleet("fleet", strings.NewReader(text))
		require.NoError(t, err)
		assert.Empty(t, fleet)
	}
}

func TestEveryFaultOfAFleetHasItsLine(t *testing.T) {
	_, err := read("fleet.csv", "Title\n\nid,note,window\na,\"two\nlines\",\n,x,\nb,,Saturdey\na,,\n")
	assert.EqualError(t, err, `fleet.csv:6: the id is missing
fleet.csv:7: window: unknown day "Saturdey" (did you mean "Sat"?)
fleet.csv:8: the id "a" is already on line 4`)

	_, err = read("fleet.csv", "id\n"+strings.Repeat("a\n", 1000))
	require.Error(t, err)
	assert.Equal(t, 100, strings.Count(err.Error(), "\n"))
	assert.True(t, strings.HasSuffix(err.Error(), "fleet.csv: stopped after 100 faults"))
}

func TestTablesThatWouldBeMisreadAreRefused(t *testing.T) {
	refused(t, "fleet.csv", [][2]string{
		{"name,region\na,eu\n", `no header has a column named "id" or "runtimeID"`},
		{"Runtime ID,region\na,eu\n", `only "Runtime ID"`},
		{"name,country\na,NO\nb,ID\nc,DE\n", "fleet.csv:3: this is the first row with \"id\" in it"},
		{"id,region,Region\n", `fleet.csv:1: Region: repeats "region"`},
		{"id,region\na,eu\nRegion,ID\nus,b\n", "fleet.csv:3: this is a second header"},
		{"id,runtimeID\n", `runtimeID: repeats "id"`},
		{"id,plan,labels\na,x,plan=y\n", `fleet.csv:2: labels: repeats "plan"`},
		{"id,labels\na,blue\n", "want labels such as"},
		{"id,window\na,Tue,Thu 03:00-05:00\n", "fleet.csv:2: the row has 3 cells and the header has 2"},
		{"id,name,region,plan\na,A,eu,\nb,Ledger, primary,eu,\n", "fleet.csv:3: the row has 5 cells"},
		{"id,name,region,plan\nb,Ledger, primary,eu,\na,A,eu,\n", "fleet.csv:2: the row has 5 cells"},
		{"id,name,region\na,A,eu\nb,B", "fleet.csv:3: the row has only 2 of the header's 3 cells"},
		{"id,,region\na,x,eu\n", "column 2, which has no name"},
		{"id,name\na,\"A\nb,B\n", "fleet.csv:2: a cell opens a double quote that is never closed"},
		{"id,name\na,\"A\nb,\"B\"\n", "fleet.csv:2: a quoted cell goes on"},
		{"id,Maintenance Window\na,Sat\n", `fleet.csv:2: Maintenance Window: would be only a label; name it "window"`},
		{"id,frezee\na,Dec 25\n", `name it "freeze"`},
		{"id,window\na,;\n", "has no window in it"},
		{"id,size\na,1\nTotal,1\n", "fleet.csv:3: the id \"Total\" looks like a row of totals"},
		{"id\n# a\n", "looks like a comment"},
		{"id\n#N/A\n", "a spreadsheet's error"},
		{"id\n1.23457E+11\n", "a spreadsheet has rounded"},
		{"id\n\"a\nb\"\n", "control character"},
		{"id\n" + strings.Repeat("a", 256), "limit of 255 bytes"},
		{"id," + strings.Repeat("a", 256), "limit of 255 bytes"},
		{"id,note\na," + strings.Repeat("a", 64<<10), "limit of 64 KiB"},
		{"id\na" + strings.Repeat(",", 1<<16), "more cells than the limit"},
	})
}

func TestListsThatWouldBeMisreadAreRefused(t *testing.T) {
	refused(t, "fleet.json", [][2]string{
		{"[\n{\"id\": \"a\"},\n{\"id\": \"a\"}]", `fleet.json:3: the id "a" is already on line 2`},
		{"[\n{\"id\": \"a\",\n\"plan\": [1]}]", "fleet.json:3: plan: want a single value, not a list"},
		{`[{"id": "a", "plan": 1, "labels": {"Plan": 2}}]`, `labels.Plan: repeats "plan"`},
		{`[{"id": "a", "id": "b"}]`, `repeated key "id"`},
		{`[{"id": "a", "windows": "Sat"}]`, `name it "window"`},
		{`["a"]`, "each an object with an id"},
		{"[{\"id\": \"a\"},\n{\"id\": \"b\"}\n", "fleet.json:2: not valid JSON"},
		{"{\"id\": \"a\"}\n{\"id\": \"b", "fleet.json:2: not valid JSON: the file ends too soon"},
		{"{\"id\": \"a\"}\n{\"id\": \"b\"}\n{id}\n{}", "fleet.json:3: not valid JSON"},
		{"[{\"id\": \"a\"}]\n[{\"id\": \"b\"}]", "fleet.json:2: not valid JSON: there is more after the end"},
		{strings.Repeat("[", 20_000), "limit of 64 levels"},
	})
	refused(t, "fleet.yaml", [][2]string{
		{"# later\n", "the file is empty"},
		{"runtimes:\n- id: a\n", "fleet.yaml:1: a fleet is a list"},
		{"- id: a\n---\n- id: b\n", "fleet.yaml:3: a second YAML document"},
		{"- id: a\n- id: b\n plan: c\n", "fleet.yaml:3: not valid YAML"},
		{"- &a {id: a, labels: *a}\n", "limit of 64 levels"},
		{"- {id: a, note: &n " + strings.Repeat("n", 60_000) + "}\n" + rows(1000, "- {id: %d, note: *n}\n"), "limit of 16 MiB"},
	})
}

func rows(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// A long list is parsed in parts, which must not show.
func TestALongYAMLFleetKeepsItsAnchorsAndLines(t *testing.T) {
	text := "- &base {id: base, plan: trial}\n" + rows(12_000, "- <<: *base\n  id: runtime-%d\n")
	fleet, err := config.ReadFleet("fleet.yaml", strings.NewReader(text))
	require.NoError(t, err)
	require.Len(t, fleet, 12_001)
	assert.Equal(t, orchestration.Runtime{ID: "runtime-11999", Labels: map[string]string{"plan": "trial"}}, fleet[12_000])

	refused(t, "fleet.yaml", [][2]string{
		{text + "- id: runtime-11999\n", "fleet.yaml:24002: the id \"runtime-11999\" is already on line 24000"},
		{text + "- id: @\n", "fleet.yaml:24002: not valid YAML"},
		{text + "---\n- id: a\n", "fleet.yaml:24003: a second YAML document"},
	})
}

func TestRuntimesThatAreAlikeShareTheirMemory(t *testing.T) {
	fleet, err := config.ReadFleet("fleet.csv", strings.NewReader("id,region,window\na,eu,Sat\nb,eu,Sat\n"))
	require.NoError(t, err)
	assert.Equal(t, reflect.ValueOf(fleet[0].Labels).Pointer(), reflect.ValueOf(fleet[1].Labels).Pointer())
	assert.Same(t, &fleet[0].Windows[0], &fleet[1].Windows[0])
}

func BenchmarkReadFleet(b *testing.B) {
	const header = "id,name,region,plan,industry,window\n"
	for _, c := range []struct {
		name, header, row string
		n                 int
	}{
		{"csv/100000", header, "db-%07d,Orders %[1]d,eu-central,standard,retail,Sat 22:00-04:00\n", 100_000},
		{"csv/1000000", header, "db-%07d,Orders %[1]d,eu-central,standard,retail,Sat 22:00-04:00\n", 1_000_000},
		{"csv-alike/1000000", header, "db-%07d,,eu-central,standard,retail,Sat 22:00-04:00\n", 1_000_000},
		{"jsonl/100000", "", `{"id": "db-%07d", "name": "Orders %[1]d", "region": "eu-central", "window": "Sat"}` + "\n", 100_000},
		{"yaml/100000", "", "- {id: db-%07d, name: Orders %[1]d, region: eu-central, window: Sat}\n", 100_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := c.header + rows(c.n, c.row)
			before := liveHeap()
			var fleet orchestration.Fleet
			for b.Loop() {
				var err error
				fleet, err = config.ReadFleet("fleet", strings.NewReader(text))
				require.NoError(b, err)
			}
			b.ReportMetric((liveHeap()-before)/float64(c.n), "B/runtime")
			runtime.KeepAlive(fleet)
			runtime.KeepAlive(text)
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
