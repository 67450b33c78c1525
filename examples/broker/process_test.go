package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const testToken = "test-token"

// TestMain lets the test binary stand in for the broker, so that tests need no compiler.
func TestMain(m *testing.M) {
	if os.Getenv("BROKER_TEST_CHILD") == "" {
		os.Exit(m.Run())
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends when the test's process does.
		os.Exit(1)
	}()
	main()
}

// process is a real broker.
type process struct {
	*exec.Cmd
	t   *testing.T
	log string
}

func startBroker(t *testing.T, token string, args ...string) *process {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{exec.Command(self, append(args, "-listen", "127.0.0.1:0")...), t, log.Name()}
	p.Env, p.Stderr = append(os.Environ(), "BROKER_TEST_CHILD=1", "BROKER_TOKEN="+token), log
	_, err = p.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	t.Cleanup(func() {
		p.kill()
		if text, _ := os.ReadFile(p.log); t.Failed() {
			t.Logf("broker %d:\n%s", p.Process.Pid, text)
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(2 * time.Minute)
	for tick := time.Tick(20 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			require.FailNow(t, "gave up waiting for "+what)
		}
	}
}

// logged waits for a line of the log to have the key, and returns its value.
func (p *process) logged(key string) string {
	var found []string
	until(p.t, key+" in the log", func() bool {
		text, err := os.ReadFile(p.log)
		require.NoError(p.t, err)
		require.NotContains(p.t, string(text), "The broker failed")
		found = regexp.MustCompile(" " + key + `=(\S+)\s`).FindStringSubmatch(string(text))
		return found != nil
	})
	return found[1]
}

func (p *process) send(token, method, path, body string) (int, []byte) {
	request, err := http.NewRequest(method, p.logged("url")+path, strings.NewReader(body))
	require.NoError(p.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(p.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return response.StatusCode, data
}

func call[T any](p *process, method, path, body string) (answer T) {
	status, data := p.send(testToken, method, "/maintenance"+path, body)
	require.Less(p.t, status, 300, "%s", data)
	require.NoError(p.t, json.Unmarshal(data, &answer))
	return answer
}

type status struct {
	ID    string         `json:"orchestrationID"`
	State string         `json:"state"`
	Stats map[string]int `json:"operationStats"`
}

func (p *process) submit(spec string) string {
	return call[status](p, http.MethodPost, "/orchestrations", spec).ID
}

func (p *process) finished(id string) (s status) {
	until(p.t, "the end of "+id, func() bool {
		s = call[status](p, http.MethodGet, "/orchestrations/"+id, "")
		return s.State == "succeeded" || s.State == "failed"
	})
	return s
}

func (p *process) metric(name string) int {
	_, text := p.send("", http.MethodGet, "/metrics", "")
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\d+)$`).FindSubmatch(text)
	require.NotNil(p.t, found, "there is no %s in:\n%s", name, text)
	n, err := strconv.Atoi(string(found[1]))
	require.NoError(p.t, err)
	return n
}

func TestTheBrokerNeedsNoZoneFiles(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, strings.Fields(string(imports)), "time/tzdata")
}
