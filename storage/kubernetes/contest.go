package kubernetes

import (
	"context"
	"time"

	"github.com/drydock/drydock/internal/sleep"
)

const (
	// yieldAnnotation on the head asks other writers to wait for as long as it
	// says. The next swap removes it.
	yieldAnnotation = "drydock/yield"
	// maxYield is well below a lease, so that yielding costs no replica its own.
	maxYield = 3 * time.Second
	// lossesBeforeAsking is how many swaps a writer loses before it asks the others to yield.
	lossesBeforeAsking = 3
)

// A contest is one batch's competition with other processes for the head.
//
// A process that commits without a break would win every swap, since the others
// must first catch up, and so could keep a pause or a lease's renewal out for
// good. A writer that keeps losing therefore asks the others to yield. That is
// only for fairness: nothing is lost if a request is ignored or outlives its writer.
type contest struct {
	losses int
	// mayGoOn says that the next try need not yield: the request on the head is
	// this writer's own, or it has just waited.
	mayGoOn bool
}

func (c *contest) shouldYield(base *snapshot) bool {
	return !c.mayGoOn && base.head.Annotations[yieldAnnotation] != ""
}

func (c *contest) yield(ctx context.Context, base *snapshot) error {
	c.mayGoOn = true
	asked, _ := time.ParseDuration(base.head.Annotations[yieldAnnotation]) // Nonsense asks for no wait.
	return sleep.For(ctx, min(asked, maxYield))
}

// lost notes a lost swap, whose try took so long.
func (c *contest) lost(ctx context.Context, secrets *secrets, took time.Duration) error {
	c.losses++
	c.mayGoOn = c.losses%lossesBeforeAsking == 0
	if !c.mayGoOn {
		return nil
	}
	// The next try must catch up first. Each further request is for longer.
	needed := took * time.Duration(c.losses)
	return secrets.annotateHead(ctx, yieldAnnotation, min(needed, maxYield).String())
}
