package orchestration_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/internal/teststore"
	orch "github.com/drydock/drydock/orchestration"
)

var errNoDatabase = errors.New("the database is away")

// A connection is one process's way to the world's store.
type connection struct {
	*teststore.Store
	w   *world
	cut atomic.Bool
	// beforeCommit, if set, may cut the connection or do something in between.
	beforeCommit func()
}

func (w *world) connect() *connection {
	c := &connection{Store: teststore.Wrap(w.store), w: w}
	c.Intercept(func(_ context.Context, call teststore.Call, proceed func() error) error {
		if call.Commit && c.beforeCommit != nil {
			c.beforeCommit()
		}
		var outage bool
		w.locked(func() { outage = w.outage })
		if outage || c.cut.Load() {
			return errNoDatabase
		}
		return proceed()
	})
	return c
}

// hooked is a connection that calls a function before each commit.
func (w *world) hooked(beforeCommit func()) *connection {
	c := w.connect()
	c.beforeCommit = beforeCommit
	return c
}

// cutAfter makes the connection last for so many commits.
func (c *connection) cutAfter(commits int) *connection {
	var made atomic.Int64
	c.beforeCommit = func() {
		if made.Add(1) > int64(commits) {
			c.cut.Store(true)
		}
	}
	return c
}

func (w *world) setOutage(outage bool) { w.locked(func() { w.outage = outage }) }

func (w *world) newManager(config orch.Config) *orch.Manager {
	w.t.Helper()
	if config.Store == nil {
		config.Store = w.connect()
	}
	m, err := orch.New(config)
	w.ok(err)
	return m
}

// A replica is a process that runs Start.
type replica struct {
	*orch.Manager
	*connection
	shutDown, kill context.CancelFunc
	stopped        chan struct{}
}

// start runs a replica with the world's config, and lets it do what is due.
func (w *world) start(observers ...orch.Observer) *replica {
	w.t.Helper()
	return w.startOn(w.connect(), observers...)
}

func (w *world) startOn(c *connection, observers ...orch.Observer) *replica {
	w.t.Helper()
	alive, kill := context.WithCancel(w.ctx)
	ctx, shutDown := context.WithCancel(alive)
	config := w.config
	if config.Store = c; config.Executor == orch.Executor(w) {
		// Calls die with their process.
		config.Executor = orch.ExecutorFunc(func(ctx context.Context, op orch.Operation) (orch.Result, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(alive, cancel)()
			return w.Execute(ctx, op)
		})
	}
	r := &replica{Manager: w.newManager(config), connection: c, shutDown: shutDown, kill: kill, stopped: make(chan struct{})}
	for _, o := range observers {
		r.Observe(o)
	}
	w.replicas = append(w.replicas, r)
	go func() {
		defer close(r.stopped)
		assert.NoError(w.t, r.Start(ctx))
	}()
	synctest.Wait()
	return r
}

// stop is a clean shutdown.
func (r *replica) stop() {
	r.shutDown()
	<-r.stopped
}

// crash leaves the store as it is, with the lease held.
func (r *replica) crash() {
	r.cut.Store(true)
	r.kill()
	synctest.Wait()
}

// restart crashes the replica and starts another.
func (r *replica) restart() *replica {
	r.crash()
	return r.w.start()
}
