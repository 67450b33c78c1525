// Package policyfeed fetches the policy once for a whole manager.
//
// A [Source] is the user's policy or policy function, and lasts as long as the
// manager. A [Feed] asks it once each interval while some owner subscribes, and
// wakes the owners only when the answer has changed.
package policyfeed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

const (
	fetchTimeout = 30 * time.Second
	// returnTime is how long a policy function is waited for once its context has ended.
	returnTime = 100 * time.Millisecond
)

// Policy is a policy with the JSON in which it is stored. The zero Policy is none.
type Policy struct {
	Value *window.Policy
	JSON  []byte
}

// Source gives the policy. Set at most one of its fields.
type Source struct {
	Fixed *window.Policy
	Func  func(context.Context) (*window.Policy, error)

	mu   sync.Mutex
	last Policy
}

// get returns the present policy. If that is the same as the last one, so is the pointer.
func (s *Source) get(ctx context.Context) (Policy, error) {
	if s.Func == nil {
		return s.encode(s.Fixed)
	}
	value, err := s.call(ctx)
	if err != nil {
		return Policy{}, err
	}
	return s.encode(value)
}

// call leaves behind a function that ignores its context, as all of the
// manager's orchestrations wait for it.
func (s *Source) call(ctx context.Context) (*window.Policy, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var value *window.Policy
	done := make(chan error, 1)
	hook.Go(func() (err error) {
		value, err = s.Func(ctx)
		return err
	}, func(err error) { done <- err })

	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return value, err
	case <-time.After(returnTime):
		return nil, fmt.Errorf("it has not answered in %s", fetchTimeout)
	}
}

func (s *Source) encode(value *window.Policy) (Policy, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == nil {
		return Policy{}, nil
	}
	if value == s.last.Value {
		return s.last, nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return Policy{}, err
	}
	if len(data) > storage.MaxValueSize-1024 {
		return Policy{}, fmt.Errorf("it has %d bytes as JSON, and the limit is 32 MiB", len(data))
	}
	if !bytes.Equal(data, s.last.JSON) {
		s.last = Policy{Value: value, JSON: data}
	}
	return s.last, nil
}
