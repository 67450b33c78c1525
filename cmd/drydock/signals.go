package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// onSignals returns a context that the first interrupt or SIGTERM ends. The
// second calls force, and a third has its usual effect.
func onSignals(ctx context.Context, out *console, force func()) (_ context.Context, release func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A Ctrl-C also ends the tee that takes our output, which must not end us.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)

	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		for received := range signals {
			if ctx.Err() == nil {
				cancel()
				out.log("stopping: nothing more starts, and running commands may finish; interrupt again to end them")
			} else if received != syscall.SIGHUP { // A terminal that closes may send several.
				force()
				signal.Stop(signals)
				out.log("ending the running commands; they run again when the rollout carries on")
				return
			}
		}
	})
	return ctx, func() {
		signal.Stop(signals)
		signal.Stop(brokenPipes)
		close(signals)
		listener.Wait()
		cancel()
	}
}
