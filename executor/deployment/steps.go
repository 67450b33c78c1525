package deployment

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

const (
	// lookAgain is the wake-up for a change that no deployer has given one.
	lookAgain = time.Second
	// erasePage is how many records of a history go in one commit.
	erasePage = 200
)

// begin records the intent, which is the manifest and its index, and acts on it.
func (c *change) begin(ctx context.Context, next Manifest) error {
	previous, err := c.latest(ctx, c.head)
	if err != nil {
		return err
	}
	next.Number, next.CreatedAt, next.Removed = previous.Number+1, c.now(), previous.lacking(next.Resources)
	manifest, err := put(manifestKey(c.head.Name, next.Number), 0, next)
	if err != nil {
		return err
	}
	// A delete is never refused: it only lists what an accepted manifest did.
	if size := len(manifest.Value); size > maxManifestSize && !c.head.Deleting {
		return errorf(ErrInvalid, "the manifest has %d bytes with the resources that it removes, and the limit is 16 MiB", size)
	}
	index, err := c.reindex(ctx, c.head.Name, previous.Layout, next)
	if err != nil {
		return err
	}
	c.head.Manifest = next.Number
	c.current = storedManifest{next, map[int]storage.Version{}}
	return c.run(ctx, append(index, manifest)...)
}

// proceed takes up the latest change where it stopped.
func (c *change) proceed(ctx context.Context) (err error) {
	switch {
	case c.head.Erasing:
		return c.erase(ctx)
	case c.head.State == Deployed || c.head.State == Deleted:
		return nil
	}
	if c.current, err = c.latest(ctx, c.head); err != nil {
		return err
	}
	return c.run(ctx)
}

// run takes the steps that are left. A commit of the head comes before each, so
// a call that has lost the name goes no further.
func (c *change) run(ctx context.Context, intent ...storage.Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	step := c.current.next(0)
	c.advance(step)
	if err := c.save(ctx, intent...); err != nil {
		return err
	}
	for step < c.current.steps() {
		if err := c.interruption(ctx); err != nil {
			return c.release(ctx, err)
		}
		r, goal := c.current.step(step)
		report, err := c.call(ctx, *r, goal)
		if err != nil {
			err = fmt.Errorf("%s %q: %w", r.Type, r.Name, err)
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return c.release(ctx, errors.Join(err, ctx.Err()))
		case err != nil:
			c.stop(Failed, err.Error(), 0)
			return errors.Join(err, c.saveAnswer(ctx, step, Failed, errors.Unwrap(err).Error()))
		case report.After > 0:
			c.stop(Deploying, waitingFor(*r, report), report.After)
			return c.saveAnswer(ctx, step, Deploying, report.Message)
		}
		next := c.current.next(step + 1)
		c.advance(next)
		if err := c.saveAnswer(ctx, step, goal, report.Message); err != nil {
			return err
		}
		step = next
	}
	if c.head.Erasing {
		return c.erase(ctx)
	}
	return nil
}

func waitingFor(r Resource, report Report) string {
	message := fmt.Sprintf("waiting for %s %q", r.Type, r.Name)
	if report.Message != "" {
		message += ": " + report.Message
	}
	return message
}

// interruption returns why no further step may begin, or nil.
func (c *change) interruption(ctx context.Context) error {
	if ctx.Err() == nil && !time.Now().Before(c.deadline) {
		return storeFailed(fmt.Errorf("a commit took longer than the timeout of %v", c.timeout))
	}
	return ctx.Err()
}

func (c *change) call(ctx context.Context, r Resource, goal State) (Report, error) {
	ctx, cancel := context.WithDeadline(ctx, c.deadline)
	defer cancel()
	r.State, r.Message = "", ""
	if goal == Deployed {
		return c.deployer.Apply(ctx, c.head.Name, r)
	}
	report, err := c.deployer.Delete(ctx, c.head.Name, r)
	if errors.Is(err, ErrNotFound) {
		return Report{Message: "already gone"}, nil
	}
	return report, err
}

// advance sets the head for a change whose next step is the one given.
func (c *change) advance(step int) {
	switch {
	case step < c.current.steps():
		c.hold()
	case c.head.Forget:
		c.head.Erasing = true
		c.hold()
	case c.head.Deleting:
		c.head.Deleting = false
		c.stop(Deleted, "", 0)
	default:
		c.stop(Deployed, "", 0)
	}
}

// hold keeps the name for twice as long as the next call may take. Both times
// run from before the commit, so a slow one cannot let the call outlast the hold.
func (c *change) hold() {
	c.head.State, c.head.Message, c.head.After = Deploying, "", lookAgain
	c.deadline, c.head.HeldUntil = time.Now().Add(c.timeout), c.now().Add(2*c.timeout)
}

// stop lets go of the name.
func (c *change) stop(state State, message string, after time.Duration) {
	c.head.State, c.head.Message, c.head.After, c.head.HeldUntil = state, record.Clip(message), after, time.Time{}
}

// release leaves an interrupted change so that it can be resumed at once.
func (c *change) release(ctx context.Context, cause error) error {
	if c.deadline.IsZero() { // It never held the name.
		return cause
	}
	c.stop(Deploying, "interrupted", lookAgain)
	return errors.Join(cause, c.save(ctx))
}

func (c *change) saveAnswer(ctx context.Context, step int, state State, message string) error {
	w, err := c.putAnswer(step, state, message)
	if err != nil {
		return err
	}
	return c.save(ctx, w)
}

func (c *change) putAnswer(step int, state State, message string) (storage.Write, error) {
	return put(answerKey(c.head.Name, c.head.Manifest, step), c.current.answers[step], answer{state, record.Clip(message)})
}

// save commits the head with the writes.
func (c *change) save(ctx context.Context, writes ...storage.Write) error {
	c.head.UpdatedAt = c.now()
	w, err := put(headPrefix+c.head.Name, c.head.version, c.head)
	if err != nil {
		return err
	}
	w.Tag = string(c.head.State)
	if err := c.commit(ctx, append(writes, w)); err != nil {
		return err
	}
	c.head.version, c.saved = w.Version, c.head.Deployment
	return nil
}

// commit outlives the caller's context: what was done is worth recording, and
// a hold that is left behind delays the next change.
func (c *change) commit(ctx context.Context, writes []storage.Write) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
	defer cancel()
	switch err := record.Do(ctx, c.store, writes...); {
	case err == nil:
		return nil
	case errors.Is(err, storage.ErrConflict):
		return ErrConflict
	default:
		return storeFailed(err)
	}
}

// erase removes the history and then the head, of a deployment whose resources
// are all gone. Until then the head says that the history is not to be read.
func (c *change) erase(ctx context.Context) error {
	c.head.Deleting, c.head.Forget, c.head.Erasing = true, true, true
	for {
		if err := ctx.Err(); err != nil {
			return c.release(ctx, err)
		}
		// Backwards, so that no answer is ever without its manifest.
		records, err := c.list(ctx, storage.Query{Prefix: historyKey(c.head.Name), Limit: erasePage, Reverse: true})
		if err != nil {
			return c.release(ctx, err)
		}
		var writes []storage.Write
		for _, r := range records {
			if _, err := decode[struct{}](r); err != nil {
				return c.release(ctx, err)
			}
			writes = append(writes, storage.Write{Action: storage.Delete, Key: r.Key, Expect: r.Version})
		}
		if len(records) < erasePage {
			return c.eraseHead(ctx, writes)
		}
		c.hold()
		if err := c.save(ctx, writes...); err != nil {
			return err
		}
	}
}

func (c *change) eraseHead(ctx context.Context, writes []storage.Write) error {
	name := c.head.Name
	err := c.commit(ctx, append(writes, storage.Write{Action: storage.Delete, Key: headPrefix + name, Expect: c.head.version}))
	if errors.Is(err, record.ErrOvertaken) {
		// A commit of deletes leaves no version to know it by, but its effect will do.
		if now, headErr := c.Manager.head(ctx, name); headErr == nil && now.version == 0 {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	c.saved = Deployment{Name: name, State: Deleted, CreatedAt: c.head.CreatedAt, UpdatedAt: c.now()}
	c.head = head{Deployment: Deployment{Name: name}}
	return nil
}
