package config_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
)

// save writes a file in place, dated by the test's clock.
func save(t *testing.T, path, text string) {
	t.Helper()
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	assert.NoError(t, os.Chtimes(path, time.Now(), time.Now()))
}

// following runs a test on a fake clock that is not at a whole second.
func following(t *testing.T, test func(t *testing.T, path string)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Millisecond)
		test(t, filepath.Join(t.TempDir(), "file"))
	})
}

func ids(t *testing.T, resolver orchestration.RuntimeResolver) (ids []string) {
	t.Helper()
	runtimes, err := resolver.Resolve(t.Context(), orchestration.All())
	require.NoError(t, err)
	for _, r := range runtimes {
		ids = append(ids, r.ID)
	}
	return ids
}

func TestAPolicyIsReadAgainOnlyWhenItHasChanged(t *testing.T) {
	following(t, func(t *testing.T, path string) {
		current := config.FollowPolicy(path)
		_, err := current(t.Context())
		require.ErrorIs(t, err, fs.ErrNotExist)

		save(t, path, "zone: Asia/Tokyo\ndefault: Sat\n")
		first, err := current(t.Context())
		require.NoError(t, err)
		before := time.Now()
		again, err := current(t.Context())
		require.NoError(t, err)
		assert.Same(t, first, again)
		assert.Equal(t, before, time.Now(), "nothing to wait for")

		save(t, path, "zone: Asia/Tokio\ndefault: Sat\n")
		for range 2 {
			policy, err := current(t.Context())
			require.ErrorIs(t, err, orchestration.ErrInvalid)
			assert.Nil(t, policy)
		}

		save(t, path, "zone: Asia/Seoul\ndefault: Sat\n")
		mended, err := current(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "Asia/Seoul", mended.Zone())
	})
}

func TestAFileThatIsReplacedByItsLikeIsNoticed(t *testing.T) {
	following(t, func(t *testing.T, path string) {
		fleet := config.FollowFleet(path)
		save(t, path, "id\na\n")
		save(t, path+".new", "id\nb\n")
		assert.Equal(t, []string{"a"}, ids(t, fleet))
		require.NoError(t, os.Rename(path+".new", path))
		assert.Equal(t, []string{"b"}, ids(t, fleet))
	})
}

func TestAChangeWithinACoarseTimesSecondIsNoticed(t *testing.T) {
	following(t, func(t *testing.T, path string) {
		fleet, second := config.FollowFleet(path), time.Now().Truncate(time.Second)
		for _, id := range []string{"a", "b"} {
			save(t, path, "id\n"+id+"\n")
			require.NoError(t, os.Chtimes(path, second, second))
			assert.Equal(t, []string{id}, ids(t, fleet))
		}
	})
}

func TestAHalfWrittenFileIsWaitedFor(t *testing.T) {
	for name, c := range map[string]struct {
		part  string
		stall time.Duration
	}{
		"just written":    {"id\na\nb\ncc\n", 200 * time.Millisecond},
		"emptied":         {"", 1500 * time.Millisecond},
		"shrunk":          {"id\na\n", 1500 * time.Millisecond},
		"cut in its line": {"id\na\nb\nc", 1500 * time.Millisecond},
	} {
		following(t, func(t *testing.T, path string) {
			fleet := config.FollowFleet(path)
			save(t, path, "id\na\nb\n")
			ids(t, fleet)

			save(t, path, c.part)
			time.AfterFunc(c.stall, func() { save(t, path, "id\na\nb\ncc\nd\n") })
			assert.Equal(t, []string{"a", "b", "cc", "d"}, ids(t, fleet), name)

			save(t, path, "id\nd")
			assert.Equal(t, []string{"d"}, ids(t, fleet), "a file that stays short is believed")
		})
	}
}

func TestWaitingForAFileEnds(t *testing.T) {
	following(t, func(t *testing.T, path string) {
		save(t, path, "default: Sat\n")
		var writers []*time.Timer
		for i := range 200 {
			writers = append(writers, time.AfterFunc(time.Duration(i)*97*time.Millisecond+time.Microsecond, func() { save(t, path, "default: Sat\n") }))
		}
		current := config.FollowPolicy(path)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := current(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		_, err = current(t.Context())
		assert.ErrorContains(t, err, "is still being written after 10s")
		for _, w := range writers {
			w.Stop()
		}
	})
}

func TestAPipeIsReadOnceAndNamesNoRollout(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no /dev/fd")
	}
	pipe := func(text string) string {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { r.Close() })
		_, err = w.WriteString(text)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		return fmt.Sprintf("/dev/fd/%d", r.Fd())
	}
	fleet := config.FollowFleet(pipe("id\na\n"))
	assert.Equal(t, []string{"a"}, ids(t, fleet))
	assert.Equal(t, []string{"a"}, ids(t, fleet))

	spec, err := config.LoadRollout(pipe(everyRuntime))
	require.NoError(t, err)
	assert.Empty(t, spec.ID)
}
