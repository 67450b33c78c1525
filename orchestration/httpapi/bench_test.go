package httpapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window/windowtest"
)

// BenchmarkRead asks about an orchestration on SQLite whose operations wait for
// their windows, but for the last, which has failed.
func BenchmarkRead(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			api := waitingRollout(b, size)
			for _, c := range []struct{ name, path, want string }{
				{"status", "", fmt.Sprintf(`"pending":%d`, size-1)},
				{"first page", "/operations", fmt.Sprintf(`"count":100,"totalCount":%d`, size)},
				{"last page", fmt.Sprint("/operations?page=", size/100), `"runtimeID":"the-last"`},
				{"failed", "/operations?state=failed", `"count":1,"totalCount":1`},
			} {
				b.Run(c.name, func(b *testing.B) {
					for b.Loop() {
						w := httptest.NewRecorder()
						api.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/orchestrations/x"+c.path, nil))
						if !strings.Contains(w.Body.String(), c.want) {
							b.Fatal(w.Body)
						}
					}
				})
			}
		})
	}
}

func waitingRollout(b *testing.B, size int) http.Handler {
	store, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "drydock.db"), sqlite.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, store.Close()) })
	manager, err := orchestration.New(orchestration.Config{
		Store: store, Resolver: append(fleet(size-1), orchestration.Runtime{ID: "the-last"}), Clock: windowtest.NewClock(monday),
		Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
			return orchestration.Result{}, errors.New("no")
		}),
	})
	require.NoError(b, err)
	o, err := manager.Submit(b.Context(), orchestration.Spec{ID: "x", Targets: orchestration.All(), Parallel: strategy.Count(10)})
	for err == nil && o.Counts[orchestration.Failed] == 0 {
		if _, err = manager.Reconcile(b.Context(), "x"); err == nil {
			o, err = manager.Get(b.Context(), "x")
		}
	}
	require.NoError(b, err)

	// A client, as on a replica that does not own it: nothing is in its memory.
	client, err := orchestration.New(orchestration.Config{Store: store, Clock: windowtest.NewClock(monday)})
	require.NoError(b, err)
	api, err := httpapi.New(httpapi.Config{Manager: client, Authorizer: httpapi.AllowEveryone()})
	require.NoError(b, err)
	return api
}
