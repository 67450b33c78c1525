package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/drydock/drydock/storage"
)

var (
	// ErrNoStore means that [Options.MustExist] is set and there is no store.
	ErrNoStore = errors.New("no such store")

	// ErrDamaged means that one of the store's Secrets is missing or unreadable,
	// or that the store was replaced while it was open.
	ErrDamaged = errors.New("the store is damaged")

	// ErrFull means that a commit was refused because of [Options.SizeLimit].
	// Nothing was applied, so it also matches [storage.ErrInvalid].
	ErrFull = fmt.Errorf("%w: the store is full", storage.ErrInvalid)
)

// Options say where a store is, and how large it may grow.
type Options struct {
	// Namespace holds the store's Secrets. It is required, and must exist.
	Namespace string
	// Name tells the stores of one namespace apart. It is a DNS label, and the
	// name of the head. The default is "drydock".
	Name string
	// MustExist makes Open fail with [ErrNoStore] in place of creating a store.
	MustExist bool
	// SizeLimit is the size, in bytes before compression, past which the store
	// takes no new work: it refuses a commit that creates more than two records
	// for each that it replaces or deletes. Work that is already there may take
	// it to four times the limit. A commit that does not make it larger is never
	// refused. The default is 80 MiB.
	SizeLimit int64

	_ [0]func() // Not comparable, so that a later release may add a slice or a map.
}

const (
	defaultName      = "drydock"
	defaultSizeLimit = 80 << 20
)

// Store keeps records in the Kubernetes API. Make one with [Open].
type Store struct {
	secrets   *secrets
	sizeLimit int64

	// latest is the newest snapshot that this process knows. Others may have
	// committed since, so only [Store.refresh] gives one that may be read from.
	latest atomic.Pointer[snapshot]

	refreshing  *semaphore.Weighted // held while the head is being read
	refreshes   atomic.Int64        // how many refreshes have begun
	lastRefresh int64               // the number of the last one to succeed; guarded by refreshing

	queue   queue
	writing chan struct{} // holds a token while a batch is being written
	garbage garbage       // guarded by writing
}

var _ storage.Store = (*Store)(nil)

// Open reads the store into memory, and creates it if there is none.
//
// It makes a client of its own from the config, since a store must not read
// from a cache. If the config sets no rate limit, that client makes up to 50
// requests a second. If it sets no timeout, a request may take 30 seconds.
func Open(ctx context.Context, config *rest.Config, options Options) (*Store, error) {
	options.Name = cmp.Or(options.Name, defaultName)
	options.SizeLimit = cmp.Or(options.SizeLimit, defaultSizeLimit)
	if err := options.validate(); err != nil {
		return nil, fmt.Errorf("kubernetes store: %w", err)
	}
	secrets, err := newSecrets(config, options.Namespace, options.Name)
	if err != nil {
		return nil, fmt.Errorf("kubernetes store: %w", err)
	}
	s := &Store{
		secrets:    secrets,
		sizeLimit:  options.SizeLimit,
		refreshing: semaphore.NewWeighted(1),
		writing:    make(chan struct{}, 1),
	}
	first, err := s.loadOrCreate(ctx, options.MustExist)
	if err != nil {
		return nil, s.named(err)
	}
	s.latest.Store(first)
	return s, nil
}

func (o Options) validate() error {
	if o.Namespace == "" {
		return errors.New("a namespace is required")
	}
	if faults := validation.IsDNS1123Label(o.Namespace); len(faults) > 0 {
		return fmt.Errorf("the namespace %.100q: %s", o.Namespace, strings.Join(faults, "; "))
	}
	if faults := validation.IsDNS1123Label(o.Name); len(faults) > 0 {
		return fmt.Errorf("the name %.100q: %s", o.Name, strings.Join(faults, "; "))
	}
	if o.SizeLimit < 0 {
		return fmt.Errorf("the size limit %d is negative", o.SizeLimit)
	}
	return nil
}

// Get implements [storage.Store].
func (s *Store) Get(ctx context.Context, key string) (storage.Record, error) {
	records, err := s.List(ctx, storage.Query{Keys: []string{key}})
	if err != nil {
		return storage.Record{}, err
	}
	if len(records) == 0 {
		return storage.Record{}, storage.ErrNotFound
	}
	return records[0], nil
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, q storage.Query) ([]storage.Record, error) {
	if err := q.Validate(); err != nil {
		return nil, err
	}
	current, err := s.refresh(ctx)
	if err != nil {
		return nil, s.named(err)
	}
	return current.layers.list(q), nil
}

// Count implements [storage.Store].
func (s *Store) Count(ctx context.Context, prefix string) (map[string]int, error) {
	q := storage.Query{Prefix: prefix}
	if err := q.Validate(); err != nil {
		return nil, err
	}
	current, err := s.refresh(ctx)
	if err != nil {
		return nil, s.named(err)
	}
	counts := map[string]int{}
	for record := range current.layers.records(q) {
		counts[record.Tag]++
	}
	return counts, nil
}

// named adds to an error which store it is about.
func (s *Store) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kubernetes store %s/%s: %w", s.secrets.namespace, s.secrets.name, err)
}
