package kubernetes

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// format is the version of all that this file describes.
const format = 1

// The types of the store's Secrets, and the keys of their data.
const (
	headType  corev1.SecretType = "drydock/head"
	chunkType corev1.SecretType = "drydock/chunk"

	manifestKey = "manifest" // in the head
	recentKey   = "recent"   // in the head: the newest layer
	chunkKey    = "chunk"
)

// All of a store's Secrets have the first label, and its chunks have them all.
const (
	storeLabel      = "drydock/store"      // the store's name
	idLabel         = "drydock/id"         // [manifest.ID]
	generationLabel = "drydock/generation" // [segment.Generation]
	segmentLabel    = "drydock/segment"    // [segment.Nonce]
)

// chunkSize leaves room for the rest of a Secret within its limit of 1 MiB.
const chunkSize = 960 << 10

// A manifest says what the store consists of.
type manifest struct {
	Format int `json:"format"`
	// ID is random. It tells this store from an earlier one of the same name.
	ID string `json:"id"`
	// Generation counts the swaps of the head.
	Generation int64 `json:"generation"`
	// Size is the size of all live records.
	Size int64 `json:"size"`
	// Segments hold all layers but the newest, from the oldest on.
	Segments []segment `json:"segments,omitempty"`
}

// A segment is a layer that is stored in chunks.
type segment struct {
	// Generation is that of the head which the segment's writer built on. Only
	// the swap that replaces that very head can bring the segment into the store.
	Generation int64 `json:"generation"`
	// Nonce is random. It tells apart the segments of rival writers.
	Nonce string `json:"nonce"`
	// Chunks is the number of Secrets that the encoded layer is cut into.
	Chunks int `json:"chunks"`
	// Size is the layer's size.
	Size int64 `json:"size"`
}

// chunkName has dots, which a store's name cannot, so it never names a head.
func (s segment) chunkName(store string, i int) string {
	return fmt.Sprintf("%s.%d.%s.%d", store, s.Generation, s.Nonce, i)
}

func newNonce() string { return strings.ToLower(rand.Text()[:16]) }

// encodeHead returns the data of a head.
func encodeHead(m manifest, recent layer) (map[string][]byte, error) {
	encodedManifest, manifestErr := json.Marshal(m)
	encodedRecent, recentErr := encodeLayer(recent)
	return map[string][]byte{manifestKey: encodedManifest, recentKey: encodedRecent}, errors.Join(manifestErr, recentErr)
}

func decodeHead(head *corev1.Secret) (m manifest, recent layer, err error) {
	if head.Type != headType {
		return m, nil, fmt.Errorf("the Secret %s has the type %q and is no store; give the store another name", head.Name, head.Type)
	}
	err = json.Unmarshal(head.Data[manifestKey], &m)
	if m.Format > format {
		return m, nil, fmt.Errorf("it has format %d, and this release reads up to %d; upgrade drydock", m.Format, format)
	}
	if err == nil && (m.Format < 1 || m.ID == "") {
		err = errors.New("its manifest lacks a format or an ID")
	}
	if err == nil {
		recent, err = decodeLayer(head.Data[recentKey])
	}
	if err != nil {
		return m, nil, fmt.Errorf("%w: the Secret %s cannot be read: %w", ErrDamaged, head.Name, err)
	}
	return m, recent, nil
}

// compressors are kept, since making one costs more than compressing a head.
var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // It fails only for an unknown level.
	return compressor
}}

// encodeLayer writes a layer as gob in gzip.
func encodeLayer(l layer) ([]byte, error) {
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	var encoded bytes.Buffer
	compressor.Reset(&encoded)
	err := errors.Join(gob.NewEncoder(compressor).Encode(l), compressor.Close())
	return encoded.Bytes(), err
}

func decodeLayer(encoded []byte) (layer, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(decompressor) // Reading to the end verifies the checksum.
	if err != nil {
		return nil, err
	}
	var l layer
	err = gob.NewDecoder(bytes.NewReader(plain)).Decode(&l)
	return l, err
}
