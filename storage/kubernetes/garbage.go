package kubernetes

import (
	"context"

	"k8s.io/klog/v2"
)

const (
	// maxGarbageChunks is how many chunks of garbage are worth a request.
	maxGarbageChunks = 8
	// collectEvery is the most generations between two collections, which also
	// take what other processes left when they died.
	collectEvery = 100
)

// garbage is what this process has left behind since it last collected. It only
// decides when to collect: what is deleted follows from the head alone.
type garbage struct {
	chunks int
	size   int64
	// dueAt is the generation at which to collect in any case. It starts at
	// zero, so a process collects with its first commit.
	dueAt int64
}

func (g *garbage) add(segments []segment) {
	for _, seg := range segments {
		g.chunks += seg.Chunks
		g.size += seg.Size
	}
}

func (g *garbage) due(m manifest) bool {
	return g.chunks >= maxGarbageChunks || g.size > m.Size || m.Generation >= g.dueAt
}

// collect deletes the chunks that nothing can need. A failure is only logged,
// since the commit before it stands and the next collection takes them too.
func (s *Store) collect(ctx context.Context, m manifest) {
	s.garbage = garbage{dueAt: m.Generation + collectEvery}
	if err := s.secrets.deleteGarbage(ctx, m); err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(s.named(err), "Cannot delete the store's old chunks")
	}
}

// clearAway tries to make room after a chunk could not be created. Chunks that
// build on the present head are not garbage yet, and may be what fills a quota.
// A swap that changes no record makes them garbage.
func (s *Store) clearAway(ctx context.Context, base *snapshot) {
	if next, err := s.swap(ctx, base, newDraft(base)); err == nil {
		s.collect(ctx, next.manifest)
	}
}
