package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// The refusals of an [Authorizer]. Wrap one to say more: the client is shown the text.
var (
	// ErrUnauthenticated means that the caller is unknown. It is answered with 401.
	ErrUnauthenticated = errors.New("not authenticated")
	// ErrForbidden means that the caller may not do this. It is answered with 403.
	ErrForbidden = errors.New("forbidden")
)

// Access is what a request asks for.
type Access string

// The kinds of access.
const (
	Read  Access = "read"  // GET and HEAD, which change nothing
	Write Access = "write" // every other method
)

// Authorizer decides on each request before its body is read, and names the
// caller for the event log. It refuses with [ErrUnauthenticated] or
// [ErrForbidden]. Any other error means that it could not decide, and is a 500.
//
// The request's Pattern is its route, such as "POST /orchestrations/{id}/pause",
// or empty if there is none, and PathValue("id") is the orchestration's ID.
//
// A spec that reverts another orchestration cancels that. So the authorizer is
// then asked a second time, as if about "PUT /orchestrations/{id}/cancel" for the
// other, or for a dry run about "GET /orchestrations/{id}/operations".
type Authorizer interface {
	Authorize(r *http.Request, access Access) (caller string, err error)
}

// AuthorizerFunc makes a function an [Authorizer].
type AuthorizerFunc func(r *http.Request, access Access) (caller string, err error)

// Authorize calls f.
func (f AuthorizerFunc) Authorize(r *http.Request, access Access) (string, error) {
	return f(r, access)
}

// AllowEveryone lets anybody who can reach the handler do anything, under no
// name. Use it only behind something else that checks callers.
func AllowEveryone() Authorizer {
	return AuthorizerFunc(func(*http.Request, Access) (string, error) { return "", nil })
}

// Token is one secret that [BearerTokens] accepts.
type Token struct {
	// Secret is what follows "Bearer " in the Authorization header. White space
	// around it, such as a file's last line break, is dropped.
	Secret string
	// Caller is the name in the event log.
	Caller string
	// ReadOnly refuses writes.
	ReadOnly bool
}

// BearerTokens accepts the requests that carry one of the tokens. It refuses
// to be built with an empty secret, which is what an unset variable gives.
func BearerTokens(tokens ...Token) (Authorizer, error) {
	if len(tokens) == 0 {
		return nil, errors.New("httpapi: give at least one bearer token")
	}
	known := make(bearers, len(tokens))
	for i, t := range tokens {
		secret := strings.TrimSpace(t.Secret)
		switch {
		case secret == "":
			return nil, fmt.Errorf("httpapi: bearer token %d is empty", i+1)
		case strings.ContainsFunc(secret, func(r rune) bool { return r < ' ' || r == 0x7f }):
			return nil, fmt.Errorf("httpapi: bearer token %d has a control character, so no header can carry it", i+1)
		case known.find(secret) != nil:
			return nil, fmt.Errorf("httpapi: bearer token %d repeats an earlier one", i+1)
		}
		known[i] = bearer{sha256.Sum256([]byte(secret)), t.Caller, t.ReadOnly}
	}
	return known, nil
}

// bearer keeps a digest, so that the time of a comparison does not tell the secret's length.
type bearer struct {
	digest   [sha256.Size]byte
	caller   string
	readOnly bool
}

type bearers []bearer

func (bs bearers) find(secret string) (found *bearer) {
	digest := sha256.Sum256([]byte(secret))
	for i := range bs {
		if subtle.ConstantTimeCompare(digest[:], bs[i].digest[:]) == 1 {
			found = &bs[i]
		}
	}
	return found
}

func (bs bearers) Authorize(r *http.Request, access Access) (string, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", fmt.Errorf(`%w: send the header "Authorization: Bearer TOKEN"`, ErrUnauthenticated)
	}
	switch b := bs.find(strings.TrimSpace(secret)); {
	case b == nil:
		return "", fmt.Errorf("%w: the bearer token is not known", ErrUnauthenticated)
	case b.readOnly && access != Read:
		return "", fmt.Errorf("%w: this token may only read", ErrForbidden)
	default:
		return b.caller, nil
	}
}
