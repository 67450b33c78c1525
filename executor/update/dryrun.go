package update

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/drydock/drydock/orchestration"
)

func (e executor[S]) DryRun(ctx context.Context, op orchestration.Operation) (string, error) {
	m, revision, err := e.open(ctx, op)
	if err != nil {
		return "", err
	}
	skip, err := m.takeUp(ctx, revision)
	if err != nil {
		return "", err
	}
	if skip != "" {
		return "would change nothing", nil
	}
	if err := m.rehearse(ctx); err != nil {
		return "", fmt.Errorf("update: %q: %w", m.config.Name, err)
	}
	return m.describeUpdate(), nil
}

// rehearse returns what would keep the update from beginning. It changes only
// the working copy of the status.
func (m *machine[S]) rehearse(ctx context.Context) error {
	if err := m.observe(ctx); err != nil {
		return err
	}
	p := &m.Intent.Update
	m.dropScaleOnlyIfStopped()
	if m.changesNothing() {
		return nil
	}
	if err := m.validate(ctx); err != nil {
		return err
	}
	if p.Phase == securing && !p.ScaleOnly && m.seen.State.stopped() {
		_, err := m.chooseSource()
		return err
	}
	return nil
}

func (m *machine[S]) describeUpdate() string {
	current := m.revision(m.Current)
	if current == nil {
		return "would update the workload"
	}
	var paths []string
	for _, d := range m.marks.diff(current.Spec, m.revision(m.Next).Spec) {
		paths = append(paths, cmp.Or(d.Path, "the workload"))
	}
	switch {
	case m.changesNothing():
		return "would wait for the workload to be up"
	case m.Intent.Update.ScaleOnly:
		return "would scale " + cmp.Or(strings.Join(paths, ", "), "the workload")
	case len(paths) == 0:
		return "would restart the workload"
	default:
		return "would update " + strings.Join(paths, ", ")
	}
}
