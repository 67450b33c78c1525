package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const defaultConnectTimeout = 10 * time.Second

// Open is [New] on a pool of the store's own, which [Store.Close] closes. The
// URL starts with postgres:// or postgresql:// and takes the parameters of
// [pgxpool.ParseConfig]; connect_timeout is 10 seconds unless it is given. No
// error contains the URL's password.
func Open(ctx context.Context, url string, options Options) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL store: %w", err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL store: %w", err)
	}
	s, err := New(ctx, pool, options)
	if err != nil {
		pool.Close()
		return nil, err
	}
	s.ownsPool = true
	return s, nil
}

// parseURL does not rely on pgx to hide the password, which pgx only tries to.
func parseURL(raw string) (*pgxpool.Config, error) {
	scheme, rest, ok := strings.Cut(raw, "://")
	if !ok || scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("the URL does not start with postgres:// or postgresql://")
	}
	// In such a URL, part of a password would pass for a host or a database, and
	// errors of connecting name those.
	at := strings.LastIndex(rest, "@")
	if at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return nil, errors.New("the URL is ambiguous: in a name or password, write @ as %40, / as %2F and ? as %3F")
	}
	config, err := pgxpool.ParseConfig(raw)
	if err == nil {
		return config, nil
	}
	// The reason comes from parsing it again without its secrets.
	place, query, _ := strings.Cut(rest[at+1:], "?")
	parameters := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, hasValue := strings.Cut(parameter, "=")
		name, err := url.PathUnescape(name)
		return err != nil || !hasValue || strings.Contains(strings.ToLower(name), "password")
	})
	if _, err := pgxpool.ParseConfig(scheme + "://" + place); err != nil && at < 0 {
		// With no @, what stands for the port may be a password.
		return nil, errors.New("the URL's host, port or database is invalid, or a PG environment variable is")
	}
	if _, err := pgxpool.ParseConfig(scheme + "://" + place + "?" + strings.Join(parameters, "&")); err != nil {
		return nil, err
	}
	return nil, errors.New("the URL's user, password or parameters are malformed: write % as %25, & as %26, = as %3D and a space as %20")
}
