package record

import (
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// encodedAtOnce bounds the work that is wasted when a caller of EncodeEach stops early.
	encodedAtOnce = 128
	// valuesPerHelper is how many values make another goroutine worth its start.
	valuesPerHelper = 24
)

// Encoded is a value that is ready for [Writes.PutEncoded], or the error of encoding it.
type Encoded struct {
	data   []byte
	format Format
	err    error
}

func encode(value Value) Encoded {
	data, err := Encode(value)
	return Encoded{data: data, format: value.stamp().Format, err: err}
}

// EncodeEach yields each item with the encoding of its value. It encodes ahead
// and on several cores, so the caller must not change the values of later items.
func EncodeEach[T any](items []T, valueOf func(T) Value) iter.Seq2[T, Encoded] {
	return func(yield func(T, Encoded) bool) {
		for chunk := range slices.Chunk(items, encodedAtOnce) {
			for i, encoded := range encodeAll(chunk, valueOf) {
				if !yield(chunk[i], encoded) {
					return
				}
			}
		}
	}
}

func encodeAll[T any](items []T, valueOf func(T) Value) []Encoded {
	encoded := make([]Encoded, len(items))
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(items); i = int(taken.Add(1)) - 1 {
			encoded[i] = encode(valueOf(items[i]))
		}
	}
	var helpers sync.WaitGroup
	for range min(len(items)/valuesPerHelper, runtime.GOMAXPROCS(0)-1) {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return encoded
}
