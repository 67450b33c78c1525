package update

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

const historyLimit = 10

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// derive makes the ID of a workload's nth run or snapshot.
func derive(workload, kind string, n int) string {
	return digest(fmt.Sprintf("%s\x1f%s\x1f%d", workload, kind, n))
}

// revision returns nil if the history lacks the number.
func (s *Status) revision(number int) *Revision {
	for i := range s.History {
		if s.History[i].Number == number {
			return &s.History[i]
		}
	}
	return nil
}

// wanted is the revision that was last asked for, or nil.
func (s *Status) wanted() *Revision { return s.revision(cmp.Or(s.Next, s.Current)) }

// record appends r's spec under a new number, which it returns.
func (s *Status) record(r Revision) int {
	number := 1
	if n := len(s.History); n > 0 {
		number = s.History[n-1].Number + 1
	}
	s.History = append(s.History, Revision{Number: number, Name: digest(r.Spec), Spec: r.Spec, Recreate: r.Recreate})
	for len(s.History) > historyLimit {
		oldest := slices.IndexFunc(s.History, func(r Revision) bool { return r.Number != s.Current })
		s.History = slices.Delete(s.History, oldest, oldest+1)
	}
	return number
}

// revisionOf finds the revision that a run has, or nil. A run that is not on
// record, having been started by someone else, is taken to have the current one.
func (s *Status) revisionOf(run string) *Revision {
	for i, r := range slices.Backward(s.History) {
		if r.Number >= s.Current && r.Run != "" && r.Run == run {
			return &s.History[i]
		}
	}
	return s.revision(s.Current)
}
