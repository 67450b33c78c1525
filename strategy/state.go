package strategy

// State is how far an item has come.
type State string

// The states of an item. The last four are ends.
const (
	Pending    State = "pending"
	InProgress State = "in progress"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	Skipped    State = "skipped"
	Canceled   State = "canceled"
)

// Ended reports whether s is Succeeded, Failed, Skipped or Canceled.
func (s State) Ended() bool {
	return s == Succeeded || s == Failed || s == Skipped || s == Canceled
}
