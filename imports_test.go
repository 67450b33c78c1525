package drydock_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/drydock/drydock/"

// list returns, for each package of the module, the packages outside the
// standard library that a template of go list names.
func list(t *testing.T, template string) map[string][]string {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.ImportPath}} "+template, "./...").Output()
	require.NoError(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		fields := strings.Fields(line)
		packages[fields[0]] = slices.DeleteFunc(fields[1:], func(path string) bool {
			first, _, _ := strings.Cut(path, "/")
			return !strings.Contains(first, ".")
		})
	}
	return packages
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

func TestTheCoreIsLightAndItsImportsPointOneWay(t *testing.T) {
	knows := map[string][]string{
		"./window":         nil,
		"./storage":        nil,
		"./storage/memory": {"./storage"},
		"./strategy":       {"./window"},
		"./orchestration":  {"./window", "./storage", "./strategy"},
	}
	light := []string{"github.com/robfig/cron/v3", "golang.org/x/sync", "github.com/go-logr/logr"}
	deps, inTests := list(t, `{{join .Deps " "}}`), list(t, `{{join .TestImports " "}} {{join .XTestImports " "}}`)
	for name, ours := range knows {
		require.Contains(t, deps, name)
		for _, dep := range deps[name] {
			assert.True(t, slices.Contains(ours, dep) || strings.Contains(dep, "/internal/") && under(dep, ".") || under(dep, light...), "%s depends on %s", name, dep)
		}
		for _, dep := range inTests[name] {
			assert.True(t, under(dep, ".", "github.com/stretchr/testify") || under(dep, light...), "the tests of %s import %s", name, dep)
		}
	}
}

func TestEveryOtherDependencyStaysWithThePackagesThatNeedIt(t *testing.T) {
	homes := map[string][]string{
		"github.com/robfig/cron/v3":           {"./window"},
		"golang.org/x/sync":                   {"."},
		"github.com/go-logr/logr":             {"."},
		"modernc.org/sqlite":                  {"./storage/sqlite"},
		"github.com/jackc/pgx/v5":             {"./storage/postgres", "./internal/pgtest"},
		"go.yaml.in/yaml/v3":                  {"./config", "./executor/deployment"},
		"github.com/arran4/golang-ical":       {"./internal/ical"},
		"golang.org/x/text":                   {"./internal/charset"},
		"github.com/prometheus/client_golang": {"./orchestration/metrics"},
	}
	for name, imports := range list(t, `{{join .Imports " "}}`) {
		if under(name, "./cmd", "./examples") {
			continue // Programs put the packages together.
		}
		for _, path := range imports {
			allowed := under(path, ".")
			for root, packages := range homes {
				allowed = allowed || under(path, root) && under(name, packages...)
			}
			assert.True(t, allowed, "%s imports %s", name, path)
		}
	}
}
