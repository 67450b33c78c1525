// Package guard keeps the facts on which guards rest: which runtimes are down,
// and what the whole fleet looks like. Whether an operation may start is for
// package strategy to say.
//
// Each runtime that is busy, resting or broken by a failure has a [Down] record,
// written in the commits that start and end its operations. A commit with starts
// also swaps one shared version record. So of two replicas that decide from the
// same facts only one can commit, and the other reads the facts again. Ends
// swap nothing, as whoever misses one only starts less than it could.
//
// A [Ledger] is one manager's copy of those records, and a [Fleet] its listing of all runtimes.
package guard

import (
	"context"
	"iter"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Format is that of every record that has to do with guards.
const Format record.Format = 2

const downTable record.Table = "down"

// versionKey names the shared version. It sorts first in the table, so a listing
// reads it before the records, and can only find facts that are newer than it.
var versionKey = downTable.Prefix()

// DownKey names the record of a runtime that is down.
func DownKey(runtime string) string { return downTable.Key(runtime) }

// Down is a runtime's condition as it is stored. One that is up has no record, and the zero condition.
type Down struct {
	Runtime string
	down.Condition
	version storage.Version
	tag     string
}

type downRecord struct {
	record.Stamp
	down.Condition
}

// NeedsFormat implements [record.Demanding].
func (*downRecord) NeedsFormat() record.Format { return Format }

// DownOf returns a runtime's condition among records that were read.
func DownOf(found record.Found, runtime string) (Down, error) {
	stored, ok := found[DownKey(runtime)]
	if !ok {
		return Down{Runtime: runtime}, nil
	}
	return decodeDown(stored)
}

// decodeDown takes a runtime whose record is damaged to be broken, until a person says otherwise.
func decodeDown(stored storage.Record) (Down, error) {
	d := Down{Runtime: record.LastPart(stored.Key), version: stored.Version, tag: stored.Tag}
	var r downRecord
	err := record.Decode(stored, record.NewestFormat, &r)
	if record.IsDamaged(err) {
		// No kind's name has a control character, so no operation repairs this.
		d.Breakages = []down.Breakage{{Kind: "\n", Rollout: "(its record is damaged)"}}
		return d, nil
	}
	d.Condition = r.Condition
	return d, err
}

// Scan yields every runtime that has a record, in the order of their IDs. An error comes last.
func Scan(ctx context.Context, store storage.Store) iter.Seq2[Down, error] {
	return func(yield func(Down, error) bool) {
		for stored, err := range record.Scan(ctx, store, storage.Query{Prefix: downTable.Prefix(), After: versionKey}) {
			var d Down
			if err == nil {
				d, err = decodeDown(stored)
			}
			if !yield(d, err) || err != nil {
				return
			}
		}
	}
}

// IsUp reports whether the record says nothing that a guard could count at a
// time, given the longest rest that any guard has had.
func (d Down) IsUp(longestRest time.Duration, now time.Time) bool {
	resting := longestRest > 0 && d.Ended.Add(longestRest).After(now)
	return !d.InProgress && len(d.Breakages) == 0 && !resting
}

// Become adds the write that gives a runtime another condition, and returns its record as it will then be.
func (d Down) Become(w *record.Writes, c down.Condition, longestRest time.Duration, now time.Time) Down {
	next := Down{Runtime: d.Runtime, Condition: c}
	if next.IsUp(longestRest, now) {
		w.Delete(DownKey(d.Runtime), d.version)
		return Down{Runtime: d.Runtime}
	}
	// Every change but a start changes the tag, so counting the tags finds those without reading a record.
	switch broken := len(c.Breakages) > 0; {
	case c.InProgress && broken:
		next.tag = "busy, failed"
	case c.InProgress:
		next.tag = "busy"
	case broken:
		next.tag = "failed"
	default:
		next.tag = "resting"
	}
	next.version = w.Put(DownKey(d.Runtime), d.version, next.tag, &downRecord{Condition: c})
	return next
}
