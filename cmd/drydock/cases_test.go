package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/window"
)

func readCases[Case any](t *testing.T, name string) []Case {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	cases := decoded[struct{ Cases []Case }](t, string(data)).Cases
	require.NotEmpty(t, cases)
	return cases
}

// saveIn writes a case's file: a string as its text, and anything else as JSON.
func saveIn(t *testing.T, dir, name string, content json.RawMessage) string {
	if content[0] == '"' {
		content = []byte(decoded[string](t, string(content)))
	}
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// hasWords reports whether a text has all the words, in any letter case, where "a|b" is either.
func hasWords(text string, words ...string) bool {
	has := func(word string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(word)) }
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.ContainsFunc(strings.Split(word, "|"), has) })
}

type inputCase struct {
	Name, Command, At string
	Flags             []string
	Files             map[string]json.RawMessage
	Rollout, Earlier  json.RawMessage
	Want              struct {
		Error    []string
		Starts   map[string]string
		Warnings [][]string
	}
}

func (c inputCase) run(t *testing.T) outcome {
	dir := t.TempDir()
	var fleet, policy []string
	for name, content := range c.Files {
		switch path := saveIn(t, dir, name, content); strings.TrimSuffix(name, filepath.Ext(name)) {
		case "fleet":
			fleet = []string{"--fleet", path}
		case "policy":
			policy = []string{"--policy", path}
		}
	}
	if c.Command == "lint" {
		return drydock(t, slices.Concat([]string{"lint", policy[1], "--at", c.At}, fleet, c.Flags)...)
	}
	flags := slices.Concat(fleet, policy, c.Flags)
	rollout := saveIn(t, dir, "rollout.json", c.Rollout)
	if c.Command == "forecast" {
		return drydock(t, append([]string{"forecast", rollout, "--at", c.At, "--json"}, flags...)...)
	}
	flags = append(flags, "--store", filepath.Join(dir, "state.db"), "--", "go", "version")
	if c.Earlier != nil {
		got := drydock(t, append([]string{"run", saveIn(t, dir, "earlier.json", c.Earlier)}, flags...)...)
		require.Equal(t, int(statusBlocked), got.status, got.stderr)
	}
	return drydock(t, append([]string{"run", rollout}, flags...)...)
}

func TestInputCases(t *testing.T) {
	for _, c := range readCases[inputCase](t, "inputs.json") {
		t.Run(c.Name, func(t *testing.T) {
			got := c.run(t)
			messages, refused := got.stderr, statusBadInput
			if c.Command == "lint" {
				messages, refused = got.stdout, statusFailed
			}
			messages = strings.ReplaceAll(messages, filepath.Dir(t.TempDir()), "") // It has the case's name in it.
			if c.Want.Error != nil {
				assert.Equal(t, int(refused), got.status)
				assert.True(t, hasWords(messages, c.Want.Error...), messages)
				return
			}
			require.Zero(t, got.status, got.stderr)
			warnings := slices.DeleteFunc(strings.Split(messages, "\n"), func(line string) bool { return !strings.Contains(line, "warning:") })
			if c.Want.Warnings != nil {
				assert.Len(t, warnings, len(c.Want.Warnings))
			}
			for _, words := range c.Want.Warnings {
				assert.True(t, slices.ContainsFunc(warnings, func(w string) bool { return hasWords(w, words...) }), "%q in %q", words, warnings)
			}
			if c.Command != "forecast" {
				return
			}
			assert.Len(t, decoded[struct{ Warnings []string }](t, got.stdout).Warnings, len(warnings))
			starts := map[string]string{}
			for _, op := range decoded[forecastResult](t, got.stdout).Operations {
				starts[op.Runtime] = op.Start
			}
			if c.Want.Starts != nil {
				assert.Equal(t, c.Want.Starts, starts)
			}
		})
	}
}

type recurrenceCase struct {
	Name, At             string
	Window, Names, Omits []string
	Labels               map[string]string
	Files                map[string]json.RawMessage
	Policy, Want         json.RawMessage
	Ends                 bool
}

func TestRecurrenceCases(t *testing.T) {
	for _, c := range readCases[recurrenceCase](t, "recurrences.json") {
		t.Run(c.Name, func(t *testing.T) {
			dir, policy := t.TempDir(), ""
			for name, content := range c.Files {
				saveIn(t, dir, name, content)
			}
			if c.Policy != nil {
				policy = saveIn(t, dir, "policy.json", c.Policy)
			}
			if string(c.Want) == `"error"` {
				c.checkRefused(t, policy, dir)
				return
			}
			c.checkSpans(t, c.Window, policy)
			c.checkAsStored(t, policy)
		})
	}
}

func (c recurrenceCase) next(t *testing.T, windows []string, policy string, count int) outcome {
	args := append([]string{"next", "--json", "--at", c.At, "-n", strconv.Itoa(count)}, windows...)
	for key, value := range c.Labels {
		args = append(args, "--label", key+"="+value)
	}
	if policy != "" {
		args = append(args, "--policy", policy)
	}
	return drydock(t, args...)
}

func (c recurrenceCase) checkRefused(t *testing.T, policy, dir string) {
	got := c.next(t, c.Window, policy, 1)
	require.Equal(t, int(statusBadInput), got.status)
	message := strings.ReplaceAll(got.stderr, dir, "")
	for _, text := range c.Window {
		message = strings.ReplaceAll(message, text, "")
	}
	assert.True(t, hasWords(message, c.Names...), message)
	for _, word := range c.Omits {
		assert.False(t, hasWords(message, word), message)
	}
}

func (c recurrenceCase) checkSpans(t *testing.T, windows []string, policy string) {
	want := decoded[[][2]string](t, string(c.Want))
	count := len(want)
	if c.Ends {
		count++
	}
	got := c.next(t, windows, policy, count)
	require.Zero(t, got.status, got.stderr)
	var spans [][2]string
	for _, span := range decoded[[]struct{ Begin, End string }](t, got.stdout) {
		spans = append(spans, [2]string{span.Begin, span.End})
	}
	assert.Equal(t, want, spans)
}

// checkAsStored does the case again with its canonical texts, and with no file beside the policy.
func (c recurrenceCase) checkAsStored(t *testing.T, policy string) {
	var canonical []string
	for _, text := range c.Window {
		canonical = append(canonical, window.MustParse(text).String())
	}
	if policy != "" {
		p, err := config.LoadPolicy(policy)
		require.NoError(t, err)
		stored, err := json.Marshal(p)
		require.NoError(t, err)
		policy = file(t, "stored.json", string(stored))
	}
	c.checkSpans(t, canonical, policy)
}
