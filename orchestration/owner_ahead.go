package orchestration

// lookAhead does on another goroutine, while the store has b, what would otherwise
// lie between this commit and the next. Until o.lookingAhead is done, the owner
// must leave the batch and the rollout's operations alone.
func (o *owner) lookAhead(b *batch) {
	if len(b.saves) == 0 {
		return
	}
	r := o.rollout
	o.lookingAhead.Go(func() {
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
