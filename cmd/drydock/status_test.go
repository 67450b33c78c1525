//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStatusAlignsItsColumnsWhateverIsInThem(t *testing.T) {
	s := newSite(t, everything, "id\na\nb\nc\n東京\n")
	s.exits(0, s.run(`[ $DRYDOCK_RUNTIME = b ] || echo MESSAGE`))
	var offsets []int
	for line := range strings.Lines(s.must("status", "r")) {
		assert.NotRegexp(t, ` \n`, line)
		if before, _, found := strings.Cut(line, "MESSAGE"); found {
			offsets = append(offsets, len(strings.ReplaceAll(before, "東京", "wide")))
		}
	}
	require.Len(t, offsets, 4)
	assert.Equal(t, []int{offsets[0], offsets[0], offsets[0]}, offsets[1:])
}

func TestTheCauseOfAFailureOutlivesALongCleanUp(t *testing.T) {
	s := newSite(t, everything, "id\neu/1\n")
	const script = `echo the disk is full; seq -f 'removing the temporary file number %g' 500; exit 3`
	ran := s.exits(1, s.run(script, "--log-dir", s.path("logs")))
	for _, table := range []string{ran.stdout, s.must("status", "r")} {
		assert.Contains(t, table, "exit status 3: the disk is full … removing the temporary file number 500")
	}

	op := s.status().Operations[0]
	named := regexp.MustCompile(`\(log: (.*)\)$`).FindStringSubmatch(op.Message)
	require.NotNil(t, named, op.Message)
	assert.Equal(t, filepath.Join(s.path("logs"), op.ID+".log"), named[1])
	log, err := os.ReadFile(named[1])
	require.NoError(t, err)
	assert.Equal(t, 501, strings.Count(string(log), "\n"))

	for dir, want := range map[string]string{"": "want a file's name", s.path("fleet.csv"): "cannot keep logs"} {
		assert.Contains(t, s.exits(2, s.run(script, "--log-dir", dir)).stderr, want)
	}
}
