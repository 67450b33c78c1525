package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrUnavailable means that a program is not installed. The error says how to
// get it.
var ErrUnavailable = errors.New("not available")

var errNotPrivate = errors.New("the server in $DRYDOCK_TEST_POSTGRES is not ours to stop or start")

// Server is a running PostgreSQL. Crash, Restart and Close must not be called
// at the same time.
type Server struct {
	url url.URL

	// These are set for a private server.
	home    *home
	command []string
	process *process
}

// Open returns the server in $DRYDOCK_TEST_POSTGRES, whose role must be able to
// create databases, or else starts a private one.
func Open(ctx context.Context) (*Server, error) {
	raw := os.Getenv("DRYDOCK_TEST_POSTGRES")
	if raw == "" {
		return Start(ctx)
	}
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, errors.New("$DRYDOCK_TEST_POSTGRES is not a postgres:// URL")
	}
	return &Server{url: *u}, nil
}

// Start starts a private server with PostgreSQL's default settings, so its
// commits are durable.
func Start(ctx context.Context) (*Server, error) {
	password := rand.Text()
	return start(ctx, password, func(h *home, bin string) error {
		if err := h.write("password", password); err != nil {
			return err
		}
		return h.run(filepath.Join(bin, "initdb"), "--pgdata=data", "--username=postgres", "--pwfile=password",
			"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	})
}

// start starts a private server on the folder "data" that makeData makes.
func start(ctx context.Context, password string, makeData func(h *home, bin string) error) (_ *Server, err error) {
	bin, err := findBinaries()
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.home, err = newHome(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := makeData(s.home, bin); err != nil {
		return nil, err
	}
	// Another process may take the port before the server does.
	for range 3 {
		var port int
		if port, err = freePort(); err != nil {
			break
		}
		s.url = loopbackURL("postgres", password, port, "postgres")
		s.command = []string{filepath.Join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", ""}
		if err = s.Restart(ctx); err == nil {
			return s, nil
		}
	}
	return nil, err
}

func findBinaries() (string, error) {
	// Debian keeps the server's programs off the PATH.
	candidates, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb")
	if initdb, err := exec.LookPath("initdb"); err == nil {
		candidates = append(candidates, initdb)
	}
	if len(candidates) == 0 {
		return "", fmt.Errorf("PostgreSQL is %w: install it (apt-get install postgresql, or put initdb on the PATH), "+
			"or set DRYDOCK_TEST_POSTGRES to a server's URL for the tests that do not crash it", ErrUnavailable)
	}
	initdb, err := filepath.EvalSymlinks(candidates[len(candidates)-1])
	return filepath.Dir(initdb), err
}

// URL returns the URL of the server's first database.
func (s *Server) URL() string { return s.url.String() }

// NewDatabase creates an empty database and returns its URL, and a function
// that drops it.
func (s *Server) NewDatabase(ctx context.Context) (url string, drop func() error, err error) {
	name := "drydock_test_" + strings.ToLower(rand.Text())
	if err := execute(ctx, s.URL(), "CREATE DATABASE "+name+" TEMPLATE template0"); err != nil {
		return "", nil, err
	}
	u := s.url
	u.Path = "/" + name
	query := u.Query()
	query.Del("dbname") // it would win over the path
	u.RawQuery = query.Encode()
	return u.String(), func() error {
		if s.home != nil {
			return nil // it goes with the server, and dropping takes a checkpoint
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return execute(ctx, s.URL(), "DROP DATABASE "+name+" WITH (FORCE)")
	}, nil
}

// Crash stops a private server in immediate mode, so that it must recover from
// its log, and waits until it is gone.
func (s *Server) Crash() error {
	if s.home == nil {
		return errNotPrivate
	}
	if s.process != nil {
		s.process.stop()
		s.process = nil
	}
	return nil
}

// Restart starts a private server again after [Server.Crash], at the same URL,
// and waits until it takes connections.
func (s *Server) Restart(ctx context.Context) (err error) {
	switch {
	case s.home == nil:
		return errNotPrivate
	case s.process != nil:
		return errors.New("the server is running")
	}
	s.process, err = s.home.serve(ctx, s.URL(), "QUIT", s.command...)
	return err
}

// Close stops a private server and removes its files.
func (s *Server) Close() {
	if s.Crash() == nil {
		s.home.remove()
	}
}

func loopbackURL(user, password string, port int, database string) url.URL {
	return url.URL{
		Scheme: "postgres", User: url.UserPassword(user, password),
		Host: "127.0.0.1:" + strconv.Itoa(port), Path: "/" + database, RawQuery: "sslmode=disable",
	}
}

func execute(ctx context.Context, url, sql string) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
}
