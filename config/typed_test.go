package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/window"
)

// odd has an accent apart from its letter, two no-break spaces, and an ideograph
// that composing would replace.
const odd = "cafe\u0301\u00a010.15\u202fAM\uf900"

func TestIDsAndParametersStayAsTyped(t *testing.T) {
	for name, text := range map[string]string{
		"fleet.csv":   "id,plan\n" + odd + ",trial\n",
		"fleet.yaml":  "- id: " + odd + "\n",
		"fleet.jsonl": `{"id": "` + odd + `"}`,
	} {
		fleet, err := config.ReadFleet(name, strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, odd, fleet[0].ID, name)
	}
	spec, err := config.ReadRollout("rollout", strings.NewReader("targets:\n\u00a0\u00a0include:\n  - ids: ["+odd+"]\nparameters:\n  file: "+odd+"\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{odd}, spec.Targets.Include[0].IDs)
	assert.Equal(t, odd, spec.Parameters["file"])
}

func TestWhatLooksTheSameIsExcludedAndFrozen(t *testing.T) {
	forms := []string{"São Tomé", "Sa\u0303o Tome\u0301"}
	for _, inFleet := range forms {
		fleet, err := config.ReadFleet("fleet.csv", strings.NewReader(strings.ReplaceAll("id,X,plan\nX,X,trial\n", "X", inFleet)))
		require.NoError(t, err)
		for _, typed := range append(forms, "São\u00a0Tomé") {
			for _, selector := range []string{"ids: [X]", "labels: {X: X}", "match: {X: ^X$}"} {
				text := strings.ReplaceAll("targets: {include: [{all: true}], exclude: [{"+selector+"}]}", "X", typed)
				spec, err := config.ReadRollout("rollout", strings.NewReader(text))
				require.NoError(t, err)
				assert.False(t, spec.Targets.Matches(fleet[0]), "%+q under %+q", inFleet, text)
			}
			policy, err := config.ReadPolicy("policy", strings.NewReader(strings.ReplaceAll("rules: [{match: {X: X}, deny: Sat}]", "X", typed)))
			require.NoError(t, err)
			assert.Len(t, window.NewCalculator(policy, nil).Schedule(fleet[0]).Freezes(), 1)
		}
	}
}

func TestWhatToolsAddToATableIsPassedOver(t *testing.T) {
	want := mustRead(t, "fleet.csv", "id,region\n007,eu\nb,us\n")
	for tool, text := range map[string]string{
		"Markdown":         "| id | region |\n|:---|-------:|\n| 007 | eu |\n| b | us |\n",
		"psql":             " id  | region \n-----+--------\n 007 | eu\n b   | us\n(2 rows)\n",
		"sqlcmd":           "id,region\n--,------\n007,eu\nb,us\n",
		"pandas":           ",id,region\n0,007,eu\n1,b,us\n",
		"R":                "\"\",\"id\",\"region\"\n\"1\",\"007\",\"eu\"\n\"2\",\"b\",\"us\"\n",
		"text as formulas": "id,region\n=\"007\",eu\n\"=\"\"b\"\"\",us\n",
		"direction marks":  "id,region\n\u202a007\u202c,eu\u200e\nb,us\n",
	} {
		assert.Equal(t, want, mustRead(t, "fleet.csv", text), tool)
	}
	assert.JSONEq(t, `[{"id": "a"}]`, mustRead(t, "fleet.csv", " id\n----\n a\n(1 row)\n"))
	refused(t, "fleet.csv", [][2]string{
		{",id,region\n7,eu,\n", "column 1, which has no name"},
		{"id,city\ra,Z\x9frich\r", "CSV (Macintosh)"},
	})
}

func TestADateThatASpreadsheetRewroteIsReadUnlessAmbiguous(t *testing.T) {
	fleet := func(freeze string) string { return "id;freeze\na;" + freeze + "\n" }
	for want, cells := range map[string][]string{
		"2026-12-24": {"24/12/2026", "12/24/2026", "24.12.2026", "2026/12/24", "24 Dec 2026", "24-DEC-2026", "December 24, 2026", "2026-12-24 00:00:00", "12/24/2026 12:00:00 AM"},
		"2026-02-01": {"01.02.2026"},
		"2026-05-05": {"5/5/2026"},
		"Dec 25":     {"25-Dec", "25 December"},
		"Feb 29":     {"29-Feb"},
	} {
		for _, cell := range cells {
			assert.JSONEq(t, `[{"id": "a", "freezes": ["`+want+`"]}]`, mustRead(t, "fleet.csv", fleet(cell)), cell)
		}
	}
	refused(t, "fleet.csv", [][2]string{
		{fleet("01/02/2026"), `fleet.csv:2: freeze: "01/02/2026" may be 2026-02-01 or 2026-01-02`},
		{fleet("24/12/26"), "write a date as 2026-12-24"},
		{fleet("Dec-25"), "want a day of the month"},
		{fleet("46380"), "a spreadsheet's number for a date"},
		{fleet("2026-12-24 22:00:00"), "want an end or a length"},
	})
}

func TestAFleetThatGoWroteAsJSONReadsBack(t *testing.T) {
	written := mustRead(t, "fleet.csv", "id,plan,window,freeze\na,trial,Sat;Sun,Dec 25\n")
	assert.Equal(t, written, mustRead(t, "fleet.json", written))
}

func TestOwnWindowsThatAreTooDenseAreRefusedWithTheirLine(t *testing.T) {
	refused(t, "fleet.csv", [][2]string{
		{"id,window,freeze\na,Sat,\nb,cron * * * * * for 2s,cron * * * * * for 1s\n", "fleet.csv:3: the windows and freezes are too dense"},
	})
}

func TestAWindowThatYAMLCutsAtItsCommaIsRefused(t *testing.T) {
	refused(t, "policy.yaml", [][2]string{
		{"zone: UTC\ndefault: [Tue,Thu 03:00-05:00]", `policy.yaml:2: between brackets, YAML cuts "Tue,Thu 03:00-05:00" in two`},
		{"default: [Mon-Wed,Fri,saturday 10pm for 2h]", "put each window in quotes"},
		{"deny: [Sat,Sun Asia/Tokyo]", "put each window in quotes"},
		{"default: [weekends,22:00-04:00]", "put each window in quotes"},
	})
	refused(t, "fleet.yaml", [][2]string{{"- id: a\n  window: [Tue,Thu 03:00-05:00]", "fleet.yaml:2: between brackets"}})
	for _, text := range []string{"[Sat,Sun]", "[Sat,Mon - Wed]", "[Sat, Wed 02:00-04:00]", `[Sat,"Wed 02:00-04:00"]`, "[Sat 01:00-02:00,Wed 02:00-04:00]", "[Sat,2026-12-24]"} {
		mustRead(t, "policy.yaml", "default: "+text)
	}
}

func TestAConfigMapsEscapesAreNotThePolicys(t *testing.T) {
	want := mustRead(t, "policy.yaml", "rules: [{match: {city: São Tomé}, deny: Sat}]")
	assert.Equal(t, want, mustRead(t, "policy.yaml", `data: {maintenancePolicy: "rules: [{match: {city: São\u00a0Tome\u0301}, deny: Sat}]"}`))
}
