package orchestration

import (
	"context"
	"errors"
	"time"
)

const noticesPerBatch = 500

func (d *driver) queueDelivery(t *task) {
	if len(t.outbox()) > 0 && !t.dirty {
		t.join(&d.outbox, inOutbox)
	}
}

// deliver hands the notifier a batch of committed notices. It takes one for
// each runtime, so that a rejection cannot put them out of order.
func (d *driver) deliver(now time.Time) {
	notifier := d.m.config.Notifier
	if notifier == nil {
		return
	}
	// A task that has changed comes back when it is saved.
	deliverable := func(t *task) bool { return len(t.outbox()) > 0 && !t.dirty }
	if len(d.rejected) > 0 && d.due(&d.rejections, now) {
		d.outbox, d.rejected = append(d.outbox, d.rejected...), nil
	}
	if len(d.outbox) == 0 || !d.due(&d.notifier, now) {
		return
	}
	var tasks []*task
	var notices []Notice
	var ids []string
	for ; len(d.outbox) > 0 && len(tasks) < noticesPerBatch; d.outbox = d.outbox[1:] {
		if t := d.outbox[0]; deliverable(t) {
			notice := d.notice(&t.attempt)
			tasks, notices, ids = append(tasks, t), append(notices, notice), append(ids, notice.ID)
		} else {
			t.queues &^= inOutbox
		}
	}
	if len(tasks) == 0 {
		return
	}
	d.begin(&d.notifier, notifierTimeout, func(ctx context.Context) (func(time.Time), error) {
		err := guard(func() error { return notifier.Notify(ctx, notices) })
		rejected, partly := errors.AsType[*RejectedError](err)
		if partly && rejected.names(ids) {
			err = nil
		} else {
			rejected = &RejectedError{}
		}
		return func(now time.Time) {
			if err != nil {
				d.outbox = append(tasks, d.outbox...)
			} else {
				d.acknowledge(tasks, ids, rejected, now)
			}
		}, err
	})
}

// names reports whether the error is about these notices and no others. If
// not, nothing is known of what was delivered.
func (e *RejectedError) names(ids []string) bool {
	found := 0
	for _, id := range ids {
		if _, ok := e.Reasons[id]; ok {
			found++
		}
	}
	return found > 0 && found == len(e.Reasons)
}

func (d *driver) acknowledge(tasks []*task, ids []string, rejected *RejectedError, now time.Time) {
	waiting := len(d.rejected)
	for i, t := range tasks {
		reason, refused := rejected.Reasons[ids[i]]
		current := len(t.outbox()) > 0 && d.notice(&t.attempt).ID == ids[i]
		if current && refused {
			t.reject(reason)
		} else if current {
			t.delivered(d.header.Spec.Notice, now)
		}
		if refused && len(t.outbox()) > 0 {
			d.rejected = append(d.rejected, t)
		} else {
			t.queues &^= inOutbox
		}
		d.changed(t)
	}
	if delivered := len(tasks) - len(rejected.Reasons); delivered > 0 {
		d.note(InfoEvent, "delivered "+plural(delivered, "notice"), now)
	}
	if len(d.rejected) == 0 {
		d.rejections.failures, d.rejections.problem = 0, ""
	} else if waiting == 0 {
		d.setBack(&d.rejections, rejected, now)
	}
}
