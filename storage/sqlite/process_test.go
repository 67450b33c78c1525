package sqlite_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/storage"
)

const childPath = "DRYDOCK_TEST_CHILD_PATH"

// child runs the current test again in a process of its own, with childPath set.
func child(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), childPath+"="+path)
	return cmd
}

func TestProcessesShareAFileAndLoseNothingWhenKilled(t *testing.T) {
	if path := os.Getenv(childPath); path != "" {
		takeNumbers(t, open(t, path))
	}
	path := newPath(t)
	taken := make([][]string, 3)
	var wg sync.WaitGroup
	for i := range taken {
		cmd := child(t, path)
		output, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		wg.Go(func() {
			for lines := bufio.NewScanner(output); lines.Scan(); {
				if taken[i] = append(taken[i], lines.Text()); len(taken[i]) == 30 {
					assert.NoError(t, cmd.Process.Kill())
				}
			}
			assert.Error(t, cmd.Wait())
		})
	}
	wg.Wait()

	store := open(t, path)
	for i, numbers := range taken {
		require.GreaterOrEqual(t, len(numbers), 30, numbers)
		records, err := store.List(t.Context(), storage.Query{Keys: numbers})
		require.NoError(t, err)
		assert.Len(t, records, len(numbers), "each commit that returned is there")
		for _, other := range taken[:i] {
			for _, number := range numbers {
				assert.NotContains(t, other, number)
			}
		}
	}
	counter, err := store.Get(t.Context(), "counter")
	require.NoError(t, err)
	counts, err := store.Count(t.Context(), "number")
	require.NoError(t, err)
	assert.Equal(t, string(counter.Value), strconv.Itoa(counts[""]), "no commit is there in part")
}

// takeNumbers counts up for ever, and prints the record made for each number.
func takeNumbers(t *testing.T, store storage.Store) {
	for {
		last := 0
		counter, err := store.Get(t.Context(), "counter")
		if !errors.Is(err, storage.ErrNotFound) {
			require.NoError(t, err)
			last, err = strconv.Atoi(string(counter.Value))
			require.NoError(t, err)
		}
		next, number := create("counter", strconv.Itoa(last+1)), create(fmt.Sprint("number", last+1), "")
		next.Expect = counter.Version
		if err := store.Commit(t.Context(), next, number); !errors.Is(err, storage.ErrConflict) {
			require.NoError(t, err)
			fmt.Println(number.Key)
		}
	}
}
