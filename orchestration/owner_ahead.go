package orchestration

import "context"

// lookAhead does on another goroutine, while the store has b, what would otherwise
// lie between this commit and the next. Until o.lookingAhead is done, the owner
// must leave the batch, the rollout's operations and the part locks alone.
func (o *owner) lookAhead(ctx context.Context, b *batch) {
	if len(b.saves) == 0 {
		return
	}
	r := o.rollout
	o.lookingAhead.Go(func() {
		o.locks.beginPreview(ctx, r, b)
		for i, s := range b.saves {
			if s.called != nil {
				b.saves[i].given = new(r.committed.operation(s.called))
			}
		}
		// The next batch saves about as many again.
		for _, op := range r.working.unsaved.first(2 * len(b.saves)) {
			op.encodeRuntime()
		}
	})
}
