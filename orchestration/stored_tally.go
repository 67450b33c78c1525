package orchestration

// tally counts operations, so that no reader has to. It also serves as a
// difference between two counts, and then goes negative.
type tally struct {
	Pending    int `json:"pending,omitempty"`
	InProgress int `json:"inProgress,omitempty"`
	Succeeded  int `json:"succeeded,omitempty"`
	Failed     int `json:"failed,omitempty"`
	Skipped    int `json:"skipped,omitempty"`
	Canceled   int `json:"canceled,omitempty"`
	Retries    int `json:"retries,omitempty"`
	Notices    int `json:"notices,omitempty"`
}

// share is what one operation's record adds to a tally. The zero share is that of no record.
type share struct {
	state            State
	retries, notices int32
}

// replace counts a record that is written over another.
func (t *tally) replace(before, after share) {
	t.add(before, -1)
	t.add(after, +1)
}

func (t *tally) add(s share, n int) {
	t.Retries += n * int(s.retries)
	t.Notices += n * int(s.notices)
	switch s.state {
	case Pending:
		t.Pending += n
	case InProgress:
		t.InProgress += n
	case Succeeded:
		t.Succeeded += n
	case Failed:
		t.Failed += n
	case Skipped:
		t.Skipped += n
	case Canceled:
		t.Canceled += n
	}
}

func (t tally) plus(u tally) tally {
	return tally{
		Pending: t.Pending + u.Pending, InProgress: t.InProgress + u.InProgress,
		Succeeded: t.Succeeded + u.Succeeded, Failed: t.Failed + u.Failed,
		Skipped: t.Skipped + u.Skipped, Canceled: t.Canceled + u.Canceled,
		Retries: t.Retries + u.Retries, Notices: t.Notices + u.Notices,
	}
}

func (t tally) total() int {
	return t.Pending + t.InProgress + t.Succeeded + t.Failed + t.Skipped + t.Canceled
}

func (t tally) byState() map[State]int {
	return map[State]int{
		Pending: t.Pending, InProgress: t.InProgress, Succeeded: t.Succeeded,
		Failed: t.Failed, Skipped: t.Skipped, Canceled: t.Canceled,
	}
}
