// Package pgtest gives tests and benchmarks a real PostgreSQL: the one whose URL
// is in $DRYDOCK_TEST_POSTGRES, or else a private one on the loopback address.
//
// A test calls [URL] for a database of its own, or [Private] for a server that
// it may crash. A program calls [Open]. A private server and its files go away
// with the process that started it, even one that is killed, so a package needs
// no TestMain.
package pgtest

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"
)

// shared serves all the tests of a process.
var shared = sync.OnceValues(func() (*Server, error) { return Open(context.Background()) })

// URL returns the URL of an empty database that lasts until the test ends.
// Without PostgreSQL it skips the test, or fails it if $CI is true.
func URL(t testing.TB) string {
	t.Helper()
	server, err := shared()
	need(t, err)
	url, drop, err := server.NewDatabase(t.Context())
	need(t, err)
	t.Cleanup(func() {
		if err := drop(); err != nil {
			t.Error(err)
		}
	})
	return url
}

// Private returns a server for this test alone, whatever $DRYDOCK_TEST_POSTGRES
// says. It skips or fails as [URL] does.
func Private(t testing.TB) *Server {
	t.Helper()
	server, err := Start(t.Context())
	need(t, err)
	t.Cleanup(server.Close)
	return server
}

func need(t testing.TB, err error) {
	t.Helper()
	switch {
	case errors.Is(err, ErrUnavailable) && os.Getenv("CI") != "true":
		t.Skip(err)
	case err != nil:
		t.Fatal(err)
	}
}
