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
// [pgxpool.ParseConfig]; connect_timeout is 10 seconds unless it is given. It
// also takes schema and table, in place of [Options.Schema] and [Options.Table].
// No error contains the URL's password.
//
// Of several hosts the store uses one that takes writes, unless the URL has
// target_session_attrs. While there is none, reads go to any that answers.
func Open(ctx context.Context, url string, options Options) (*Store, error) {
	config, err := parseURL(url)
	if err == nil {
		err = errors.Join(takeName(config, "schema", &options.Schema), takeName(config, "table", &options.Table))
	}
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL store: %w", err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	s := &Store{ownsPools: true}
	if s.pool, s.lastResort, err = newPools(context.WithoutCancel(ctx), config); err != nil {
		return nil, fmt.Errorf("open PostgreSQL store: %w", err)
	}
	if err := s.prepare(ctx, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// takeName moves a URL's parameter into an option. Left where it is, pgx would
// send it to the server as a setting.
func takeName(config *pgxpool.Config, parameter string, option *string) error {
	name, given := config.ConnConfig.RuntimeParams[parameter]
	switch {
	case !given:
		return nil
	case name == "":
		return fmt.Errorf("the URL's %s is empty", parameter)
	case *option != "" && *option != name:
		return fmt.Errorf("the URL's %s is %q, but the options name %q", parameter, name, *option)
	}
	delete(config.ConnConfig.RuntimeParams, parameter)
	*option = name
	return nil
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
