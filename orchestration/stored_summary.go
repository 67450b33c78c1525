package orchestration

import (
	"context"
	"fmt"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
)

// summary is what the store has of an orchestration but for its operations,
// from one snapshot. Its cost does not grow with the fleet.
type summary struct {
	id       string
	header   header
	progress progress
	inbox    inboxHead
	versions summaryVersions
	store    storeState
	// lease is for readers. It is zero if there is none, or it cannot be read.
	lease lease.Record

	outline *strategy.Config // see waves
}

type summaryVersions struct {
	header, progress, inbox storage.Version
}

func summaryKeys(id string) []string {
	return []string{headerTable.Key(id), progressTable.Key(id), inboxTable.Key(id), lease.Key(id), storeTable.Key()}
}

// summariesPerRead is how many summaries fit in a page.
const summariesPerRead = record.PageSize / 5

// fetchSummaries reads what decodeSummary needs, for at most summariesPerRead orchestrations.
func fetchSummaries(ctx context.Context, store storage.Store, ids []string) (record.Found, error) {
	var keys []string
	for _, id := range ids {
		keys = append(keys, summaryKeys(id)...)
	}
	return record.Fetch(ctx, store, keys...)
}

func readSummary(ctx context.Context, store storage.Store, id string) (*summary, error) {
	s, _, err := readSummaryAndRecords(ctx, store, id)
	return s, err
}

// readSummaryAndRecords also returns the records that it has read, with those of any further keys.
func readSummaryAndRecords(ctx context.Context, store storage.Store, id string, keys ...string) (*summary, record.Found, error) {
	if record.CheckName(id) != nil {
		return nil, nil, unknownOrchestration(id)
	}
	found, err := record.Fetch(ctx, store, append(summaryKeys(id), keys...)...)
	if err != nil {
		return nil, nil, err
	}
	s, err := decodeSummary(id, found)
	return s, found, err
}

func decodeSummary(id string, found record.Found) (s *summary, err error) {
	if _, ok := found[headerTable.Key(id)]; !ok {
		return nil, unknownOrchestration(id)
	}
	s = &summary{id: id}
	if s.store, err = decodeStoreState(found); err != nil {
		return nil, err
	}
	if s.versions.header, err = decodeRequired(found, headerTable.Key(id), &s.header); err != nil {
		return nil, err
	}
	if s.versions.progress, err = decodeRequired(found, progressTable.Key(id), &s.progress); err != nil {
		return nil, err
	}
	if s.versions.inbox, err = decodeRequired(found, inboxTable.Key(id), &s.inbox); err != nil {
		return nil, err
	}
	if stored, ok := found[lease.Key(id)]; ok {
		if held, err := lease.Decode(stored); err == nil {
			s.lease = held
		}
	}
	h := &s.header
	if h.Spec.ID != id || !orchestrationTransitions.know(h.State) || (h.State == Paused) != (h.Pause != nil) {
		return nil, record.Damaged(headerTable.Key(id), fmt.Errorf("it describes orchestration %q in state %q", h.Spec.ID, h.State))
	}
	return s, nil
}

func decodeRequired(found record.Found, key string, into record.Value) (storage.Version, error) {
	stored, ok := found[key]
	if !ok {
		return 0, record.Missing(key)
	}
	return stored.Version, decode(stored, into)
}

func unknownOrchestration(id string) error {
	return errorf(ErrNotFound, "there is no orchestration %q", record.Clip(id))
}

// identity keeps a call that reads an orchestration more than once to that one,
// and from a later one of the same ID. The zero identity takes the first that it sees.
type identity struct{ uid string }

func (i *identity) check(s *summary) error {
	if i.uid == "" {
		i.uid = s.header.UID
	}
	if i.uid != s.header.UID {
		return errorf(ErrNotFound, "orchestration %q was deleted meanwhile, and another now has its ID", s.id)
	}
	return nil
}

// read is readSummary for the same orchestration each time.
func (i *identity) read(ctx context.Context, store storage.Store, id string) (*summary, error) {
	s, err := readSummary(ctx, store, id)
	if err != nil {
		return nil, err
	}
	return s, i.check(s)
}

// confirm makes sure that the header and the controls are as durable as a commit. It may return a conflict.
func (s *summary) confirm(ctx context.Context, store storage.Store) error {
	return record.Confirm(ctx, store,
		storage.Record{Key: headerTable.Key(s.id), Version: s.versions.header},
		storage.Record{Key: inboxTable.Key(s.id), Version: s.versions.inbox})
}

// tally counts the operations as their records have them.
func (s *summary) tally() tally { return s.progress.Tally.plus(s.inbox.Tally) }

// seen is the state that readers see of an operation. Cancel is one small
// commit, and the owner rewrites the pending operations afterwards.
func (s *summary) seen(stored State) State {
	if stored == Pending && s.header.State.wasCanceled() {
		return Canceled
	}
	return stored
}

// parameters are the orchestration's, with its kind's defaults once those are known.
func (s *summary) parameters() map[string]string {
	if s.header.Driven {
		return s.header.Parameters
	}
	return s.header.Spec.Parameters
}

// waves is the spec's waves as the strategy has them, to ask for their names,
// selections and soaks. It is made once, as no control changes those.
func (s *summary) waves() *strategy.Config {
	if s.outline == nil {
		s.outline = &strategy.Config{Waves: s.header.Spec.strategy().Waves}
	}
	return s.outline
}
