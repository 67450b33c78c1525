package leak

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMain(m *testing.M) { Check(m) }

func TestAGoroutineThatWaitsIsFound(t *testing.T) {
	const creator = "leak.TestAGoroutineThatWaitsIsFound in goroutine"
	assert.NotContains(t, strings.Join(running(), "\n"), creator)
	release := make(chan struct{})
	defer close(release)
	go func() { <-release }()
	assert.Contains(t, strings.Join(running(), "\n"), creator)
}
