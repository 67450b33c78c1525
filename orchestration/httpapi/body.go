package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/internal/document"
)

// Handling a body takes tens of times its size in memory, so bodies wait for
// their turn. Small ones have room of their own, so that a pause never waits
// behind huge specs.
const (
	smallBody          = 64 << 10
	roomForSmallBodies = 4 << 20
	roomForLargeBodies = document.MaxSize

	// maxBacklog bounds the bodies that are in a room or wait for it. The manager
	// has much to do for each large spec, so a burst of them must not all get in.
	maxBacklog = 2 * document.MaxSize
	// maxWaitForRoom leaves half of a usual read timeout for sending the body.
	maxWaitForRoom = 30 * time.Second
)

var (
	errTooLarge = refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of 16 MiB")
	errBusy     = refuse(http.StatusServiceUnavailable, "the server is busy with other requests' bodies; nothing has changed, so send this one again")
)

// A room bounds the bytes of the bodies that a handler is working on.
type room struct{ space, backlog *semaphore.Weighted }

func newRoom(size int64) room {
	return room{semaphore.NewWeighted(size), semaphore.NewWeighted(maxBacklog)}
}

// enter waits until there is space for a body of that size.
func (r room) enter(ctx context.Context, size int64) (leave func(), err error) {
	if !r.backlog.TryAcquire(size) {
		return nil, errBusy
	}
	ctx, cancel := context.WithTimeout(ctx, maxWaitForRoom)
	defer cancel()
	if r.space.Acquire(ctx, size) != nil {
		r.backlog.Release(size)
		return nil, errBusy
	}
	return func() {
		r.space.Release(size)
		r.backlog.Release(size)
	}, nil
}

// rooms are a handler's rooms for bodies.
type rooms struct{ small, large room }

// body reads the body once there is room for it, and keeps that room until the
// request has been served.
func (r *request) body() ([]byte, error) {
	if r.ContentLength > document.MaxSize {
		return nil, errTooLarge
	}
	if coding := r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, refuse(http.StatusUnsupportedMediaType, "the body must not be encoded as %s", document.Quote(coding))
	}
	// A small body is read before it takes room, so its sender can be slow.
	var data bytes.Buffer
	size, err := data.ReadFrom(io.LimitReader(r.Body, smallBody+1))
	if err != nil {
		return nil, readFault(err)
	}
	room := r.rooms.small
	if size > smallBody {
		room = r.rooms.large
		size = r.ContentLength
		if size <= smallBody { // The sender has not said how large it is.
			size = document.MaxSize
		}
	}
	if r.leaveRoom, err = room.enter(r.Context(), size); err != nil {
		// A client that is still sending would get a reset, and not the answer.
		_, _ = io.Copy(io.Discard, r.Body)
		return nil, err
	}
	if _, err := data.ReadFrom(r.Body); err != nil {
		return nil, readFault(err)
	}
	return data.Bytes(), nil
}

func readFault(err error) error {
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return errTooLarge
	}
	return badRequest("the body did not arrive whole")
}

// jsonBody is the body, unless its sender says that it is something else than JSON.
func (r *request) jsonBody() ([]byte, error) {
	data, err := r.body()
	if label := r.Header.Get("Content-Type"); len(data) > 0 && label != "" && r.mediaType() != jsonType {
		return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s, not %s", jsonType, document.Quote(label))
	}
	return data, err
}

// decode reads a document strictly, and reports all of its faults as one refusal.
func decode(data []byte, read func(document.Value)) error {
	if err := document.Decode(data, read); err != nil {
		return badRequest("%s", err)
	}
	return nil
}
