package orchestration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// policyFresh reports whether the policy was asked for within the poll
// interval, by both clocks. Nothing starts otherwise.
func (d *driver) policyFresh(now time.Time) bool {
	if d.m.config.PolicyFunc == nil {
		return true
	}
	interval := d.m.config.PollInterval
	age := now.Sub(d.fetcher.set)
	return !d.fetched.IsZero() && time.Since(d.fetched) < interval && 0 <= age && age < interval
}

func (d *driver) fetchPolicy(now time.Time) {
	fetch := d.m.config.PolicyFunc
	switch {
	case fetch == nil && !d.policyRead:
		if err := d.adoptPolicy(d.m.config.Policy, now); err != nil {
			d.fail(errorf(ErrInvalid, "Policy: %w", err))
		}
		return
	case d.policyFresh(now) || d.fetcher.busy || d.stopping || d.phase == collecting || d.header.State.Ended():
		return
	}
	d.begin(&d.fetcher, policyTimeout, func(ctx context.Context) (func(time.Time), error) {
		var policy *window.Policy
		err := guard(func() (err error) {
			policy, err = fetch(ctx)
			return err
		})
		answered := time.Now()
		return func(now time.Time) {
			if err == nil {
				if err := d.adoptPolicy(policy, now); err != nil {
					d.setBack(&d.fetcher, err, now)
				}
			}
			d.fetched, d.fetcher.set = answered, now
		}, err
	})
}

func (d *driver) adoptPolicy(policy *window.Policy, now time.Time) error {
	if policy != nil && policy != d.lastFetched {
		data, err := json.Marshal(policy)
		if err != nil {
			return err
		}
		if len(data) > storage.MaxValueSize-1024 {
			return fmt.Errorf("it has %d bytes as JSON, and the limit is 32 MiB", len(data))
		}
		if !bytes.Equal(data, d.policyJSON) {
			if d.policy != nil {
				d.note(InfoEvent, "the policy changed", now)
			}
			d.setPolicy(policy)
			d.policyJSON, d.policyUnsaved = data, true
		}
	}
	d.lastFetched, d.policyRead, d.policyMissing = policy, true, policy == nil && d.policy != nil
	return nil
}

// savePolicy stores a changed policy for readers. As it may be large, it
// reports that the batch has room for nothing else.
func (d *driver) savePolicy(b *batch) bool {
	if !d.policyUnsaved {
		return false
	}
	version := b.put(policyTable.key(d.id), d.policyVersion, "", &policyRecord{Policy: d.policyJSON})
	b.then = append(b.then, func() { d.policyVersion, d.policyUnsaved = version, false })
	return true
}
