package orchestration

import "context"

// fewSaves is the size of a batch below which looking ahead takes less time than waking another core.
const fewSaves = 4

// lookAhead does on another goroutine, while the store has b, what would otherwise
// lie between this commit and the next. Until o.lookingAhead is done, the owner
// must leave the batch, the rollout's operations and the part locks alone.
func (o *owner) lookAhead(ctx context.Context, b *batch) {
	switch r := o.rollout; {
	case len(b.saves) >= fewSaves:
		o.lookingAhead.Go(func() { o.workAhead(ctx, r, b) })
	case len(b.saves) > 0:
		o.workAhead(ctx, r, b)
	}
}

func (o *owner) workAhead(ctx context.Context, r *rollout, b *batch) {
	o.locks.beginPreview(ctx, r, b)
	for i, s := range b.saves {
		if s.called != nil {
			b.saves[i].call = &call{op: s.op, given: r.committed.operation(s.called), first: s.op.committed.state == Pending}
		}
	}
	// The next batch saves about as many again.
	for _, op := range r.working.unsaved.first(2 * len(b.saves)) {
		op.encodeRuntime()
	}
}
