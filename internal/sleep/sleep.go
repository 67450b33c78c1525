// Package sleep waits in a way that heeds a context.
package sleep

import (
	"context"
	"time"
)

// For returns after a delay, or with the context's error as soon as that ends.
func For(ctx context.Context, delay time.Duration) error {
	if delay <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
