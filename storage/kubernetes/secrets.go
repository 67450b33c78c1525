package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/drydock/drydock/internal/sleep"
)

// errLostSwap means that the head was not swapped, because another writer had changed it.
var errLostSwap = errors.New("another writer has changed the head")

// secrets makes all of a store's requests to the API server.
type secrets struct {
	namespace, name string
	client          coreclient.SecretInterface
	rest            rest.Interface
}

func newSecrets(config *rest.Config, namespace, name string) (*secrets, error) {
	if config == nil {
		return nil, errors.New("a rest.Config is required")
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	if config.QPS == 0 { // client-go would make it 5.
		config.QPS = 50
		config.Burst = cmp.Or(config.Burst, 100)
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &secrets{namespace: namespace, name: name, client: core.Secrets(namespace), rest: core.RESTClient()}, nil
}

// readHead names no resource version, so the answer is never from a cache.
func (s *secrets) readHead(ctx context.Context) (*corev1.Secret, error) {
	return s.client.Get(ctx, s.name, metav1.GetOptions{})
}

// createHead makes an empty store, unless another process just has.
func (s *secrets) createHead(ctx context.Context) error {
	data, err := encodeHead(manifest{Format: format, ID: newNonce()}, nil)
	if err != nil {
		return err
	}
	head := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: s.name, Labels: map[string]string{storeLabel: s.name}},
		Type:       headType,
		Data:       data,
	}
	return s.create(ctx, head)
}

// create takes a Secret that is already there for success, since client-go may
// have sent the request twice.
func (s *secrets) create(ctx context.Context, secret *corev1.Secret) error {
	_, err := s.client.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// swapHead replaces the head if it still has the old one's resource version.
// After any error but [errLostSwap], it may have been replaced or may yet be.
func (s *secrets) swapHead(ctx context.Context, old *corev1.Secret, m manifest, recent layer) (*corev1.Secret, error) {
	data, err := encodeHead(m, recent)
	if err != nil {
		return nil, err
	}
	head := &corev1.Secret{ObjectMeta: *old.ObjectMeta.DeepCopy(), Type: headType, Data: data}
	delete(head.Annotations, yieldAnnotation)

	// client-go must not retry by itself. It would do so after a 5xx too, and a
	// swap that had been applied would then seem to have lost against itself.
	// Only a 429 promises that the server did nothing.
	const maxTries = 10
	for tries := 1; ; tries++ {
		swapped := new(corev1.Secret)
		err := s.rest.Put().Namespace(s.namespace).Resource("secrets").Name(s.name).Body(head).MaxRetries(0).Do(ctx).Into(swapped)
		switch {
		case err == nil:
			return swapped, nil
		case apierrors.IsConflict(err), apierrors.IsNotFound(err):
			return nil, errLostSwap
		case !apierrors.IsTooManyRequests(err) || tries == maxTries:
			return nil, err
		}
		seconds, _ := apierrors.SuggestsClientDelay(err)
		if err := sleep.For(ctx, max(time.Duration(seconds)*time.Second, 100*time.Millisecond)); err != nil {
			return nil, err
		}
	}
}

// annotateHead sets an annotation, whatever the head's resource version.
func (s *secrets) annotateHead(ctx context.Context, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, value)
	_, err := s.client.Patch(ctx, s.name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// writeSegment stores a layer in new chunks, for the swap that replaces base.
func (s *secrets) writeSegment(ctx context.Context, base manifest, l layer) (segment, error) {
	encoded, err := encodeLayer(l)
	if err != nil {
		return segment{}, err
	}
	written := segment{Generation: base.Generation, Nonce: newNonce(), Size: l.size()}
	labels := map[string]string{
		storeLabel:      s.name,
		idLabel:         base.ID,
		generationLabel: strconv.FormatInt(written.Generation, 10),
		segmentLabel:    written.Nonce,
	}
	for part := range slices.Chunk(encoded, chunkSize) {
		chunk := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: written.chunkName(s.name, written.Chunks), Labels: labels},
			Type:       chunkType,
			Immutable:  new(true),
			Data:       map[string][]byte{chunkKey: part},
		}
		if err := s.create(ctx, chunk); err != nil {
			return segment{}, err
		}
		written.Chunks++
	}
	return written, nil
}

// readSegment returns an error that matches [ErrDamaged] if a chunk is missing.
// That is the truth only if the head still names the segment.
func (s *secrets) readSegment(ctx context.Context, seg segment) (layer, error) {
	var encoded []byte
	for i := range seg.Chunks {
		name := seg.chunkName(s.name, i)
		chunk, err := s.client.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("%w: the Secret %s is missing; %s", ErrDamaged, name, restoreAdvice)
		}
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, chunk.Data[chunkKey]...)
	}
	l, err := decodeLayer(encoded)
	if err != nil {
		return nil, fmt.Errorf("%w: the chunks that begin with the Secret %s cannot be read: %w", ErrDamaged, seg.chunkName(s.name, 0), err)
	}
	return l, nil
}

const restoreAdvice = "restore all of the store's Secrets as they were at one moment"

// findChunk returns the name of any chunk that has this store's name and another
// ID than the given one, or else the empty string.
func (s *secrets) findChunk(ctx context.Context, exceptID string) (string, error) {
	list, err := s.client.List(ctx, metav1.ListOptions{
		LabelSelector: fmt.Sprintf("%s=%s,%s!=%s", storeLabel, s.name, idLabel, exceptID),
		FieldSelector: "type=" + string(chunkType),
	})
	if err != nil || len(list.Items) == 0 {
		return "", err
	}
	return list.Items[0].Name, nil
}

// deleteGarbage deletes the chunks that build on a head older than m and that m
// does not name. No later head can name them either, so the request is safe
// however late it arrives. A chunk that builds on m itself may yet be named.
func (s *secrets) deleteGarbage(ctx context.Context, m manifest) error {
	selector := fmt.Sprintf("%s=%s,%s=%s,%s<%d", storeLabel, s.name, idLabel, m.ID, generationLabel, m.Generation)
	var named []string
	for _, seg := range m.Segments {
		named = append(named, seg.Nonce)
	}
	if len(named) > 0 {
		selector += fmt.Sprintf(",%s notin (%s)", segmentLabel, strings.Join(named, ","))
	}
	return s.client.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{
		LabelSelector: selector,
		FieldSelector: "type=" + string(chunkType),
	})
}
