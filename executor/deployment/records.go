package deployment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// The records, with | for the separator:
//
//	deployment|head|NAME                 a head, which every change of NAME rewrites
//	deployment|history|NAME|NUMBER       a Manifest, written once
//	deployment|history|NAME|NUMBER|STEP  an answer, for one resource of that manifest
//	deployment|index|TYPE|NAME           the Instances of TYPE in NAME
//
// Deployments share no record, so they neither conflict nor slow each other.
const (
	separator     = "\x1f"
	headPrefix    = "deployment" + separator + "head" + separator
	historyPrefix = "deployment" + separator + "history" + separator
	indexPrefix   = "deployment" + separator + "index" + separator

	// newestFormat is the highest that this package reads.
	newestFormat = record.FirstFormat
)

func historyKey(name string) string { return historyPrefix + name + separator }

func manifestKey(name string, number int) string {
	return fmt.Sprintf("%s%019d", historyKey(name), number)
}

func answerKey(name string, number, step int) string {
	return fmt.Sprintf("%s%s%07d", manifestKey(name, number), separator, step)
}

func indexKey(typ, name string) string { return indexPrefix + typ + separator + name }

// head is a deployment as it is stored.
type head struct {
	Deployment
	// Digest identifies the input and expansion of the latest manifest.
	Digest string `json:"digest,omitempty"`
	// HeldUntil is set while a call is at work.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
	// Forget asks for the history to go once the resources have.
	Forget bool `json:"forget,omitempty"`
	// Erasing says that they have, and that part of the history may be missing.
	Erasing bool `json:"erasing,omitempty"`

	version storage.Version // zero if there is no record
}

// live reports whether there is a deployment to put to.
func (h head) live() bool { return h.version != 0 && h.State != Deleted && !h.Erasing }

// answer is what the deployer last said of one resource.
type answer struct {
	State   State  `json:"state"`
	Message string `json:"message,omitempty"`
}

// stamped is the value of any of the records.
type stamped[T any] struct {
	record.Stamp
	Data T `json:"data"`
}

func put[T any](key string, expect storage.Version, data T) (storage.Write, error) {
	value, err := record.Encode(&stamped[T]{Data: data})
	return storage.Write{Action: storage.Put, Key: key, Expect: expect, Version: record.NewVersion(), Value: value}, err
}

func decode[T any](r storage.Record) (data T, err error) {
	// The data is read apart, so that the numbers in its properties stay exact.
	var value stamped[json.RawMessage]
	if err := record.Decode(r, newestFormat, &value); err != nil {
		return data, kindError{ErrUnreadable, err}
	}
	if err := unmarshal(value.Data, &data); err != nil {
		return data, damaged(r.Key, err)
	}
	return data, nil
}

func damaged(key string, err error) error { return kindError{ErrUnreadable, record.Damaged(key, err)} }

func decodeHead(r storage.Record) (head, error) {
	h, err := decode[head](r)
	if err == nil && (headPrefix+h.Name != r.Key || h.Manifest < 1) {
		err = damaged(r.Key, errors.New("it is not this deployment's"))
	}
	h.version = r.Version
	return h, err
}

// head returns a head with no version if the name is unknown.
func (m *Manager) head(ctx context.Context, name string) (head, error) {
	if err := record.CheckName(name); err != nil {
		return head{}, errorf(ErrInvalid, "the name %w", err)
	}
	r, err := m.store.Get(ctx, headPrefix+name)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return head{Deployment: Deployment{Name: name}}, nil
	case err != nil:
		return head{}, storeFailed(err)
	}
	return decodeHead(r)
}

// knownHead is head for a name that must have a history.
func (m *Manager) knownHead(ctx context.Context, name string) (head, error) {
	h, err := m.head(ctx, name)
	if err == nil && (h.version == 0 || h.Erasing) {
		err = ErrNotFound
	}
	return h, err
}

func (m *Manager) list(ctx context.Context, q storage.Query) ([]storage.Record, error) {
	records, err := m.store.List(ctx, q)
	if err != nil {
		return nil, storeFailed(err)
	}
	return records, nil
}

// storedManifest is a manifest with its answers filled in.
type storedManifest struct {
	Manifest
	answers map[int]storage.Version // by step
}

// history reads the manifests under a prefix of the name's history.
func (m *Manager) history(ctx context.Context, name, prefix string) ([]storedManifest, error) {
	records, err := m.list(ctx, storage.Query{Prefix: prefix})
	if err != nil {
		return nil, err
	}
	var manifests []storedManifest
	for _, r := range records {
		_, suffix, isAnswer := strings.Cut(strings.TrimPrefix(r.Key, historyKey(name)), separator)
		if !isAnswer {
			manifest, err := decodeManifest(name, r)
			if err != nil {
				return nil, err
			}
			manifests = append(manifests, manifest)
			continue
		}
		a, err := decode[answer](r)
		if err != nil {
			return nil, err
		}
		var last storedManifest
		if len(manifests) > 0 {
			last = manifests[len(manifests)-1]
		}
		step, _ := strconv.Atoi(suffix)
		if step < 0 || step >= last.steps() || r.Key != answerKey(name, last.Number, step) {
			return nil, damaged(r.Key, errors.New("no manifest has its resource"))
		}
		resource, _ := last.step(step)
		resource.State, resource.Message, last.answers[step] = a.State, a.Message, r.Version
	}
	return manifests, nil
}

func decodeManifest(name string, r storage.Record) (storedManifest, error) {
	manifest, err := decode[Manifest](r)
	if err == nil && r.Key != manifestKey(name, manifest.Number) {
		err = damaged(r.Key, errors.New("it has another manifest's number"))
	}
	for i := range manifest.steps() {
		resource, _ := manifest.step(i)
		resource.State = Pending
	}
	return storedManifest{manifest, map[int]storage.Version{}}, err
}

func (m *Manager) manifest(ctx context.Context, name string, number int) (storedManifest, error) {
	manifests, err := m.history(ctx, name, manifestKey(name, number))
	if err != nil {
		return storedManifest{}, err
	}
	if len(manifests) == 0 {
		return storedManifest{}, errorf(ErrNotFound, "it has no manifest %d", number)
	}
	return manifests[0], nil
}

// latest returns the manifest that a head names, or an empty one for no head.
func (m *Manager) latest(ctx context.Context, h head) (storedManifest, error) {
	if h.version == 0 {
		return storedManifest{}, nil
	}
	manifest, err := m.manifest(ctx, h.Name, h.Manifest)
	if !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrUnreadable) {
		return manifest, err
	}
	// It is damage only if nobody has been erasing the history meanwhile.
	switch now, headErr := m.head(ctx, h.Name); {
	case headErr != nil:
		return manifest, headErr
	case now.version != h.version:
		return manifest, ErrConflict
	case errors.Is(err, ErrNotFound):
		return manifest, damaged(manifestKey(h.Name, h.Manifest), errors.New("it is missing"))
	}
	return manifest, err
}
