package timeline_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
)

var keep = flag.String("pages", "", "a `directory` in which to keep the pages that the tests draw, to look at")

// keepPage saves a page if -pages asks for that.
func keepPage(t *testing.T, name, page string) {
	if *keep != "" {
		require.NoError(t, os.WriteFile(filepath.Join(*keep, strings.ReplaceAll(name, " ", "-")+".html"), []byte(page), 0o600))
	}
}

// measures is what testdata/inspect.html finds in one page, as it is laid out.
type measures struct {
	Page, Scheme         string
	Width, Overflow      int
	Height               int
	Background           float64 // luminance
	Contrast             float64 // the least of any text
	Overlaps, Foreign    []string
	CutOff               []string
	Text                 string
	Lanes, InvisibleBars int
	BarsOutsideWindows   int
	Looks                map[string]string // by the legend's word, its symbol without the colours
}

func chromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const missing = "no Chromium on PATH: install it, on Debian with `apt-get install chromium`"
	if os.Getenv("CI") == "true" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// inspect lays each page out in light and dark, wide and narrow, in one browser.
func inspect(t *testing.T, browser string, pages map[string]string) (all []measures) {
	query := "?"
	for name, page := range pages {
		keepPage(t, name, page)
		query += "page=" + name + "&"
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := pages[r.URL.Path[1:]]; ok {
			// Without its own content policy, so that a page must be harmless and not only restrained.
			_, _ = io.WriteString(w, strings.Replace(page, "Content-Security-Policy", "", 1))
		} else if assert.Equal(t, "/", r.URL.Path, "a page loaded something") {
			http.ServeFile(w, r, "testdata/inspect.html")
		}
	}))
	defer server.Close()

	// The browser's own processes may outlive it for a moment, which t.TempDir would take for a failure.
	profile, err := os.MkdirTemp("", "timeline")
	require.NoError(t, err)
	defer os.RemoveAll(profile)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + profile, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, browser, append(args, server.URL+"/"+query)...)
	command.Stderr, command.WaitDelay = &stderr, 10*time.Second
	dom, err := command.Output()
	require.NoError(t, err, stderr.String())

	found := regexp.MustCompile(`(?s)<output>(.+)</output>`).FindSubmatch(dom)
	require.NotNil(t, found, "%s", dom)
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &all), "%.500s", found[1])
	require.Len(t, all, 2*len(pages))
	return all
}

func TestInABrowser(t *testing.T) {
	browser := chromium(t)
	t.Parallel()
	whatIf := timeline.Options{WhatIf: orchestration.WhatIf{Failures: []string{"us-017"}}}
	pages := map[string]string{
		"small":    draw(t, upgrade(t, 10).preview(t), timeline.Options{}),
		"large":    largePage(t),
		"midway":   draw(t, midway(t, 20), whatIf),
		"wordy":    draw(t, failingWordily(t), timeline.Options{}),
		"advised":  advisedPage(t, 18, monday.Add(11*day)),
		"together": togetherPage(t, urgent(t, 18), hotfix),
	}
	for _, m := range inspect(t, browser, pages) {
		t.Run(fmt.Sprint(m.Page, " ", m.Scheme, " ", m.Width), func(t *testing.T) {
			assert.Equal(t, m.Scheme == "dark", m.Background < 0.5, "follows the reader's scheme")
			assert.GreaterOrEqual(t, m.Contrast, 4.5, "contrast")
			assert.Zero(t, m.Overflow, "the page scrolls sideways")
			assert.Empty(t, m.Overlaps, "labels overlap")
			assert.Empty(t, m.CutOff, "times are cut off")
			assert.Empty(t, m.Foreign, "elements that run or load something")
			assert.Zero(t, m.InvisibleBars)
			assert.Zero(t, m.BarsOutsideWindows)
			assert.Positive(t, m.Lanes)
			assert.Less(t, m.Height, 2000, "the chart fits two screens")

			symbols := map[string]string{}
			for word, look := range m.Looks {
				assert.Empty(t, symbols[look], "differs from %q by colour alone", word)
				symbols[look] = word
			}
			switch m.Page {
			case "small":
				assert.Equal(t, 10, m.Lanes)
			case "midway":
				for _, word := range []string{"succeeded", "failed", "in progress", "expected", "assumed to fail", "skipped", "window", "freeze", "soak"} {
					assert.Contains(t, m.Looks, word)
				}
			case "wordy":
				assert.Contains(t, m.Text, "<script>document.title='ran'</script>")
				assert.Contains(t, m.Text, "<b>first</b>")
			}
		})
	}
}
