package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/go-logr/logr"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// Config sets a [Manager] up. Only Store is required: a manager with no
// executor is a client, which submits, reads and controls.
type Config struct {
	// Store keeps all state. Managers that share one are replicas.
	Store storage.Store
	// Name tells readers who is driving. The default is the host's name and the process's ID.
	Name string
	// Resolver lists the runtimes. A manager with an executor needs one. Under a
	// guard it is also asked for [All], once each ResolveInterval.
	Resolver RuntimeResolver
	// Factory decides the work for each runtime. The default passes the
	// orchestration's parameters on.
	Factory OperationFactory
	// Executor runs the specs that name no kind. It is short for Kinds[""].
	Executor Executor
	// Kinds are the kinds of orchestration that this manager drives.
	Kinds map[string]Kind
	// Notifier delivers notices. Without one, a spec that wants them starts nothing.
	Notifier Notifier
	// Verifier, if set, is asked during and at the end of each wave's soak, and
	// throughout an orchestration whose spec has [VerifyAlways].
	Verifier Verifier

	// Policy gives runtimes their windows, freezes and guards. Without a policy,
	// each has its own windows or is always open, unless the store has had guards.
	Policy *window.Policy
	// PolicyFunc fetches the current policy, in place of Policy. It is called
	// once each PollInterval, and when the manager begins to drive an
	// orchestration. After an error the last good policy stays in force.
	PolicyFunc func(ctx context.Context) (*window.Policy, error)

	// Clock tells the time for windows, delays and records. The default is the
	// system's. Leases and sleeping always use the process's monotonic clock.
	Clock window.Clock
	// Logger is silent by default.
	Logger logr.Logger

	// Lease is how long a dead owner keeps an orchestration. A shorter one
	// takes over sooner, and interrupts executors after a shorter outage of
	// the store. The default is 15 seconds.
	Lease time.Duration
	// PollInterval is how soon another process's controls, a changed policy, a
	// freed lock and a jump of the clock are noticed. The default is a second.
	PollInterval time.Duration
	// ResolveInterval is how often the targets are resolved again while
	// operations are pending. The default is five minutes.
	ResolveInterval time.Duration
	// CancelMissingAfter is the least time for which a runtime must be missing
	// before its pending operation is canceled. In any case the resolver must have
	// left it out twice in a row. Set it if ResolveInterval is short.
	CancelMissingAfter time.Duration
	// VerifyInterval is how often the Verifier is asked. The default is a minute.
	VerifyInterval time.Duration
	// VerifierTimeout and FactoryTimeout end the context of one call, which then
	// counts as a [Temporary] error. Zero is no timeout. Either way, a call that
	// has taken five minutes shows in [Orchestration.Problems].
	VerifierTimeout, FactoryTimeout time.Duration
	// Grace is how long executors may go on after a shutdown begins, before
	// their contexts are canceled. The default is 20 seconds, which fits
	// within the 30 that Kubernetes gives a pod.
	Grace time.Duration
}

// Kind is one kind of work, such as an upgrade or a restart.
type Kind struct {
	// Executor is required.
	Executor Executor
	// Parameters are the defaults for specs of this kind.
	Parameters map[string]string
}

func (c Config) validate() error {
	var f faults
	if c.Store == nil {
		f.check("Store", errors.New("is required; memory.New() needs no set-up"))
	}
	if c.Name != "" {
		f.check("Name", record.CheckName(c.Name))
	}
	if c.Resolver == nil && (c.Executor != nil || len(c.Kinds) > 0) {
		f.check("Resolver", errors.New("is required with an executor; a Fleet is a fixed list of runtimes"))
	}
	if _, both := c.Kinds[""]; both && c.Executor != nil {
		f.check("Executor", errors.New(`is short for Kinds[""]; set only one of them`))
	}
	for _, name := range sortedKeys(c.Kinds) {
		place := fmt.Sprintf("Kinds[%q]", name)
		if name != "" {
			f.check(place, record.CheckName(name))
		}
		if c.Kinds[name].Executor == nil {
			f.check(place+".Executor", errors.New("is required"))
		}
		f.check(place+".Parameters", checkStrings(c.Kinds[name].Parameters))
	}
	if c.Policy != nil && c.PolicyFunc != nil {
		f.check("PolicyFunc", errors.New("replaces Policy; set only one of them"))
	}
	f.check("Lease", notNegative(c.Lease))
	f.check("PollInterval", notNegative(c.PollInterval))
	f.check("ResolveInterval", notNegative(c.ResolveInterval))
	f.check("VerifyInterval", notNegative(c.VerifyInterval))
	f.check("CancelMissingAfter", notNegative(c.CancelMissingAfter))
	f.check("VerifierTimeout", notNegative(c.VerifierTimeout))
	f.check("FactoryTimeout", notNegative(c.FactoryTimeout))
	f.check("Grace", notNegative(c.Grace))
	return f.err()
}

func (c Config) withDefaults() Config {
	kinds := map[string]Kind{}
	for name, kind := range c.Kinds {
		kinds[name] = Kind{Executor: kind.Executor, Parameters: maps.Clone(kind.Parameters)}
	}
	if c.Executor != nil {
		kinds[""] = Kind{Executor: c.Executor}
	}
	c.Kinds = kinds
	if c.Name == "" {
		host, _ := os.Hostname() // The process's ID alone will do.
		c.Name = fmt.Sprintf("%s/%d", host, os.Getpid())
	}
	c.Lease = cmp.Or(c.Lease, 15*time.Second)
	c.PollInterval = cmp.Or(c.PollInterval, time.Second)
	c.ResolveInterval = cmp.Or(c.ResolveInterval, 5*time.Minute)
	c.VerifyInterval = cmp.Or(c.VerifyInterval, time.Minute)
	c.Grace = cmp.Or(c.Grace, 20*time.Second)
	return c
}
