package kubernetes_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/kubernetes"
)

// A site is the place of one store, which each call of open reaches as another process would.
type site struct {
	testing.TB
	cluster *cluster
	options kubernetes.Options
	// admin reaches the Secrets behind the store's back.
	admin coreclient.SecretInterface
}

var sites atomic.Int64

func newSite(t testing.TB) *site {
	c := needCluster(t)
	s := &site{
		TB:      t,
		cluster: c,
		options: kubernetes.Options{Namespace: namespace, Name: fmt.Sprint("store-", sites.Add(1))},
		admin:   c.admin.CoreV1().Secrets(namespace),
	}
	t.Cleanup(s.deleteAll)
	return s
}

// A network carries a request to the API server by calling send, or does something else.
type network func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error)

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (s *site) tryOpen(networks ...network) (*kubernetes.Store, error) {
	config := s.cluster.config("controller")
	for _, carry := range networks {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripperFunc(func(r *http.Request) (*http.Response, error) { return carry(r, next.RoundTrip) })
		})
	}
	return kubernetes.Open(context.Background(), config, s.options)
}

func (s *site) open(networks ...network) *kubernetes.Store {
	s.Helper()
	store, err := s.tryOpen(networks...)
	require.NoError(s, err)
	return store
}

// counting is a network that counts requests.
func counting(requests *atomic.Int64) network {
	return func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		requests.Add(1)
		return send(r)
	}
}

// once is a network that hands the first request that matches to another.
func once(matches func(*http.Request) bool, special network) network {
	var done atomic.Bool
	return func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		if matches(r) && !done.Swap(true) {
			return special(r, send)
		}
		return send(r)
	}
}

// after is a network that does something before it sends a request.
func after(meanwhile func()) network {
	return func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		meanwhile()
		return send(r)
	}
}

func isSwap(r *http.Request) bool       { return r.Method == http.MethodPut }
func isCollection(r *http.Request) bool { return r.Method == http.MethodDelete }
func isChunkRead(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.Contains(r.URL.Path, ".")
}

// refusal is an answer that invites client-go to try again at once.
func refusal(code int) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Retry-After": {"0"}}, Body: http.NoBody}
}

func (s *site) selector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: "drydock/store=" + s.options.Name}
}

// secrets returns the head, and then the chunks.
func (s *site) secrets() []corev1.Secret {
	s.Helper()
	list, err := s.admin.List(context.Background(), s.selector())
	require.NoError(s, err)
	return list.Items
}

func (s *site) deleteAll() {
	require.NoError(s, s.admin.DeleteCollection(context.Background(), metav1.DeleteOptions{}, s.selector()))
}

// garbage returns the names of the chunks that the head does not name.
func (s *site) garbage() []string {
	s.Helper()
	secrets := s.secrets()
	var names []string
	for _, chunk := range secrets[1:] {
		if !strings.Contains(string(secrets[0].Data["manifest"]), chunk.Labels["drydock/segment"]) {
			names = append(names, chunk.Name)
		}
	}
	return names
}

// set writes a record, whatever is there.
func (s *site) set(store storage.Store, key string, value []byte) {
	s.Helper()
	require.NoError(s, store.Commit(s.Context(), put(key, s.versions(store)[key], value)))
}

func (s *site) list(store storage.Store) []storage.Record {
	s.Helper()
	records, err := store.List(s.Context(), storage.Query{})
	require.NoError(s, err)
	return records
}

func (s *site) versions(store storage.Store) map[string]storage.Version {
	s.Helper()
	versions := map[string]storage.Version{}
	for _, r := range s.list(store) {
		versions[r.Key] = r.Version
	}
	return versions
}

func put(key string, expect storage.Version, value []byte) storage.Write {
	return storage.Write{Action: storage.Put, Key: key, Expect: expect, Version: record.NewVersion(), Value: value}
}

// large is the size of a value that does not fit in the head.
const large = 40 << 10

// noise returns bytes that do not compress.
func noise(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(value)
	return value
}
