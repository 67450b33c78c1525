package window_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/assert/yaml"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

// manual is the page on windows, whose tables these tests run.
type manual string

func readManual(t *testing.T) manual {
	data, err := os.ReadFile("../docs/windows.md")
	require.NoError(t, err)
	return manual(strings.ReplaceAll(string(data), "\r\n", "\n"))
}

// rows returns the cells of the table whose first heading is given.
func (m manual) rows(t *testing.T, heading string) (rows [][]string) {
	_, table, found := strings.Cut(string(m), "\n\n| "+heading+" |")
	require.True(t, found, heading)
	table, _, _ = strings.Cut(table, "\n\n")
	for _, line := range strings.Split(table, "\n")[2:] {
		cells := strings.Split(line, "|")[1:]
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		rows = append(rows, cells)
	}
	require.NotEmpty(t, rows, heading)
	return rows
}

// code returns what a cell has in backquotes.
func code(cell string) (texts []string) {
	for _, m := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
		texts = append(texts, m[1])
	}
	return texts
}

func fromYAML[T any](t *testing.T, text string) (out T) {
	var tree any
	require.NoError(t, yaml.Unmarshal([]byte(text), &tree))
	data, err := json.Marshal(tree)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &out), text)
	return out
}

func TestTheManualsWindows(t *testing.T) {
	m := readManual(t)
	for _, row := range m.rows(t, "Form") {
		for _, text := range code(row[1]) {
			_, err := window.Parse(text)
			assert.NoError(t, err, text)
		}
	}
	for _, row := range m.rows(t, "Typed") {
		assert.Equal(t, code(row[1])[0], window.MustParse(code(row[0])[0]).String())
	}
	for _, row := range m.rows(t, "Refused") {
		for _, text := range code(row[0]) {
			_, err := window.Parse(text)
			assert.Error(t, err, text)
		}
	}
	for _, row := range m.rows(t, "Tool") {
		ours, err := window.Parse(code(row[2])[0])
		require.NoError(t, err, row)
		if strings.Contains(row[1], "read as it is") {
			theirs, err := fromYAML[window.Window](t, code(row[1])[0]).In("UTC")
			require.NoError(t, err)
			assert.Equal(t, ours, theirs)
		}
	}
	for _, row := range m.rows(t, "Object") {
		assert.Equal(t, code(row[1])[0], fromYAML[window.Window](t, code(row[0])[0]).String())
	}
}

func TestTheManualsClockChanges(t *testing.T) {
	for _, row := range readManual(t).rows(t, "Window in Berlin") {
		s := schedule(row[1] + " " + code(row[0])[0] + " Europe/Berlin")
		next, ok := s.Next(at("2027-01-01"), 0)
		if assert.Equal(t, row[2] != "not at all", ok, row) && ok {
			lasts, err := time.ParseDuration(row[3])
			require.NoError(t, err)
			assert.Equal(t, row[2], next.Begin.In(s.Location()).Format("15:04 MST"), row)
			assert.Equal(t, lasts, next.End.Sub(next.Begin), row)
		}
	}
}

func TestTheManualsPolicies(t *testing.T) {
	m, now := readManual(t), at("2026-11-20 12:00")
	p := fromYAML[*window.Policy](t, regexp.MustCompile("(?s)```yaml(.*?)```").FindStringSubmatch(string(m))[1])
	assert.Empty(t, p.Lint(now, window.LintOptions{}))
	for _, row := range m.rows(t, "Labels") {
		s := window.NewCalculator(p, nil).Schedule(window.Runtime{Labels: fromYAML[map[string]string](t, code(row[0])[0])})
		next, _ := s.Next(now, 0)
		assert.Equal(t, row[1], s.Rule())
		assert.Equal(t, code(row[2])[0], next.String())
	}
	for _, row := range m.rows(t, "Rule") {
		p := fromYAML[*window.Policy](t, "rules: ["+code(row[0])[0]+"]")
		assert.Equal(t, "rules[0]: "+strings.Join(code(row[2]), ""), outcome(p, window.Runtime{Windows: windows(code(row[1])...)}), row)
	}
}
