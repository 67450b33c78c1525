package postgres

import (
	"cmp"
	"context"
	_ "embed" // for the SQL
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// format is the version of the table, kept in its comment by schema.sql.
	format = 1
	// procedureSuffix changes whenever commit.sql does, so that replicas of two
	// releases can run side by side.
	procedureSuffix = "_commit_v1"

	maxSchemaSize = 63 // PostgreSQL cuts longer names short
	maxTableSize  = 50 // leaves room for the suffix
)

var (
	//go:embed schema.sql
	tableSQL string
	//go:embed commit.sql
	procedureSQL string
)

// DDL returns the SQL that creates what a store with these options needs: the
// schema if one is named, the table, and the procedure that commits. Run it
// once. The application's role then needs SELECT, INSERT, UPDATE and DELETE on
// the table, USAGE on its schema, and EXECUTE on the procedure, which
// PostgreSQL grants to everyone by default.
func DDL(options Options) (string, error) {
	n, err := newNames(options)
	if err != nil {
		return "", err
	}
	return n.ddl(existing{}), nil
}

// names are a store's objects, quoted for SQL.
type names struct {
	schema           string // empty for the search path
	table, procedure string // with the schema
}

func newNames(options Options) (names, error) {
	table := cmp.Or(options.Table, "drydock_records")
	if err := errors.Join(checkName("schema", options.Schema, maxSchemaSize), checkName("table", table, maxTableSize)); err != nil {
		return names{}, err
	}
	n := names{table: pgx.Identifier{table}.Sanitize(), procedure: pgx.Identifier{table + procedureSuffix}.Sanitize()}
	if options.Schema != "" {
		n.schema = pgx.Identifier{options.Schema}.Sanitize()
		n.table, n.procedure = n.schema+"."+n.table, n.schema+"."+n.procedure
	}
	return n, nil
}

func checkName(what, name string, limit int) error {
	if len(name) > limit {
		return fmt.Errorf("the %s's name has %d bytes, and the limit is %d", what, len(name), limit)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("the %s's name %q is not UTF-8 without control characters", what, name)
	}
	return nil
}

// existing says which of a store's objects are there.
type existing struct{ schema, table, procedure bool }

// ddl returns the SQL that creates the others.
func (n names) ddl(has existing) string {
	quote := "$body$"
	for strings.Contains(n.table, quote) {
		quote = "$_" + quote[1:]
	}
	fill := strings.NewReplacer("{table}", n.table, "{procedure}", n.procedure, "{quote}", quote).Replace
	var parts []string
	// Even IF NOT EXISTS takes the right to create schemas.
	if n.schema != "" && !has.schema {
		parts = append(parts, "CREATE SCHEMA IF NOT EXISTS "+n.schema+";\n")
	}
	if !has.table {
		parts = append(parts, fill(tableSQL))
	}
	if !has.procedure {
		parts = append(parts, fill(procedureSQL))
	}
	return strings.Join(parts, "\n")
}

// prepareTable makes sure that the store's objects exist and are in our format.
func prepareTable(ctx context.Context, conn *pgconn.PgConn, n names, options Options) error {
	for _, setting := range []string{"server_encoding", "client_encoding"} {
		// Any other encoding would refuse, change or misorder some keys.
		if encoding := conn.ParameterStatus(setting); encoding != "UTF8" && encoding != "SQL_ASCII" {
			return fmt.Errorf("%s is %s, and must be UTF8", setting, encoding)
		}
	}
	var (
		before  existing
		failure error
	)
	for {
		has, err := inspect(ctx, conn, n)
		switch {
		case err != nil:
			return err
		case has.table && has.procedure:
			return nil
		case options.MustExist && has.table:
			return fmt.Errorf("%w: procedure %s does not exist", ErrNoTable, n.procedure)
		case options.MustExist:
			return ErrNoTable
		case failure != nil && has == before:
			return fmt.Errorf("create the table and its procedure: %w", failure)
		}
		// One message is one transaction. Of replicas that race, one wins, and
		// the others fail once it has committed and then find what it made.
		if failure = conn.Exec(ctx, n.ddl(has)).Close(); failure == nil {
			return nil
		}
		before = has
	}
}

// The procedure is looked up by name alone, as its name has its version.
const selectObjects = `SELECT
	to_regnamespace(nullif($1, '')) IS NOT NULL,
	to_regclass($2) IS NOT NULL,
	to_regproc($3) IS NOT NULL,
	obj_description(to_regclass($2), 'pg_class'),
	(SELECT string_agg(concat_ws(' ', attname, atttypid::regtype, collname), ',')
	 FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
	 WHERE attrelid = to_regclass($2) AND attnum > 0 AND NOT attisdropped)`

// inspect fails if the table is there but is not one that we may use.
func inspect(ctx context.Context, conn *pgconn.PgConn, n names) (existing, error) {
	result := conn.ExecParams(ctx, selectObjects, [][]byte{[]byte(n.schema), []byte(n.table), []byte(n.procedure)}, nil, nil, nil).Read()
	if result.Err != nil {
		return existing{}, result.Err
	}
	row := result.Rows[0]
	has := existing{schema: string(row[0]) == "t", table: string(row[1]) == "t", procedure: string(row[2]) == "t"}
	// A table whose comment was lost, as some restores do, is judged by its columns.
	var version int
	if _, err := fmt.Sscanf(string(row[3]), "drydock records, format %d", &version); err == nil && version > format {
		return has, fmt.Errorf("the table has format %d, and this release reads up to %d; use a newer drydock", version, format)
	}
	columns := strings.Split(string(row[4]), ",")
	for _, column := range []string{"key text C", "version bigint", "tag text C", "value bytea"} {
		// A table made while the statement ran has a name but no columns in it.
		if has.table && row[4] != nil && !slices.Contains(columns, column) {
			return has, fmt.Errorf("the table is not drydock's, as it has no column %q; choose another name", strings.Replace(column, " C", " COLLATE C", 1))
		}
	}
	return has, nil
}
