package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// BenchmarkLargeSpecs sends a server twelve specs of 15 MB at once, and reports
// its peak memory once it has driven those that it took.
func BenchmarkLargeSpecs(b *testing.B) {
	for _, c := range []struct{ name, path, frame, item string }{
		{"OneListOfIDs", "/orchestrations", `{"targets":{"include":[{"ids":[%s]}]}}`, `"r%07d"`},
		{"ASelectorForEachID", "/orchestrations", `{"targets":{"include":[%s]}}`, `{"ids":["r%07d"]}`},
		{"KymasTargets", "/upgrade/kyma", `{"targets":{"include":[%s]}}`, `{"runtimeID":"r%07d"}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			var items strings.Builder
			for i := 0; items.Len() < 15_000_000; i++ {
				fmt.Fprintf(&items, ","+c.item, i)
			}
			body := fmt.Sprintf(c.frame, items.String()[1:])
			for b.Loop() {
				sendAtOnce(b, c.path, body)
			}
		})
	}
}

func sendAtOnce(b *testing.B, path, body string) {
	dir := b.TempDir()
	require.NoError(b, os.WriteFile(filepath.Join(dir, "fleet.csv"), []byte("id\nr0000001\n"), 0o600))
	server := program(b, "serve", "--fleet", "fleet.csv", "--listen", "127.0.0.1:0", "--", "true")
	server.Dir = dir
	server.Env = append(server.Env, "DRYDOCK_TOKEN="+token)
	stderr, err := server.StderrPipe()
	require.NoError(b, err)
	require.NoError(b, server.Start())
	log := bufio.NewScanner(stderr)
	awaitLine := func(text string) (rest string) {
		for log.Scan() {
			if _, rest, found := strings.Cut(log.Text(), text); found {
				return rest
			}
		}
		require.FailNow(b, "the server ended before it said "+text)
		return ""
	}
	url := awaitLine("listening on ")

	var accepted atomic.Int64
	var clients sync.WaitGroup
	for range 12 {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, url+path, strings.NewReader(body))
		require.NoError(b, err)
		request.Close = true
		request.Header.Set("Authorization", "Bearer "+token)
		clients.Go(func() {
			response, err := http.DefaultClient.Do(request)
			if !assert.NoError(b, err) {
				return
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusServiceUnavailable && assert.Equal(b, http.StatusAccepted, response.StatusCode) {
				accepted.Add(1)
			}
		})
	}
	clients.Wait()
	require.Positive(b, accepted.Load())
	for range accepted.Load() {
		awaitLine("r0000001 succeeded")
	}

	require.NoError(b, server.Process.Signal(syscall.SIGTERM))
	require.NoError(b, server.Wait())
	b.ReportMetric(float64(server.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
	b.ReportMetric(float64(accepted.Load()), "accepted")
}
