package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outcome is all that a user sees of a command.
type outcome struct {
	status         int
	stdout, stderr string
}

// drydock runs the command in process.
func drydock(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// file writes a file in a fresh folder, and returns its path.
func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, cmd := range commands() {
		got := drydock(t, cmd.Name(), "--help")
		assert.Zero(t, got.status)
		assert.Contains(t, got.stdout, "Examples:\n")
		assert.Contains(t, cmd.Example, "drydock "+cmd.Name())
	}
}

func TestVersion(t *testing.T) {
	assert.Regexp(t, `^drydock version \S+\n$`, drydock(t, "--version").stdout)
}

func TestCompletion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, drydock(t, "completion", shell).stdout, "__complete", shell)
	}
	assert.Contains(t, drydock(t, "__complete", "li").stdout, "lint\t")
	assert.Contains(t, drydock(t, "__complete", "lint", "--fleet", "").stdout, "csv\n")
}

func TestBadUsageExitsWith2AndWritesNoResult(t *testing.T) {
	for want, args := range map[string][]string{
		"Did you mean this?\n  next": {"nxet"},
		`unknown command "colour"`:   {"help", "colour"},
		`unknown command "csh"`:      {"completion", "csh"},
		"unknown flag: --colour":     {"next", "--colour"},
		`"drydock lint --help"`:      {"lint"},
		"want a file's name":         {"next", "--policy", ""},
		"RFC 3339":                   {"next", "--at", "2027-01-09"},
		"from 1900 to 9000":          {"next", "--at", "0001-01-01T00:00:00Z"},
		"want a duration":            {"next", "--need", "-1h"},
	} {
		got := drydock(t, args...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	policy := file(t, "policy.yaml", `rules: [{name: "a\u202eb", allow: Sat}]`)
	for _, args := range [][]string{
		{"next", "--policy", policy},
		{"next", "--policy", policy, "--json"},
		{"next", "--policy", "\x1b[2J\u202e"},
		{"next", "--\x1b[2J"},
		{"lint", file(t, "\u202e.yaml", `"\e[2J": 1`)},
	} {
		got := drydock(t, args...)
		shown := got.stdout + got.stderr
		assert.False(t, strings.ContainsAny(shown, "\x1b\u009b\u202e"), "%q", shown)
		assert.Regexp(t, `\\(x1b|u202e)`, shown)
	}
}
