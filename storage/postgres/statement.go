package postgres

import (
	"context"
	"encoding/binary"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// allBinary asks for PostgreSQL's binary format for every parameter or column.
var allBinary = []int16{pgtype.BinaryFormatCode}

// An argument is a value with its type in PostgreSQL. Knowing the type lets pgx
// encode it without first asking the server, which takes a prepared statement.
type argument struct {
	oid   uint32
	value any
	// size is about how many bytes a large value takes, so that its buffer need not grow.
	size int
}

func text(value string) argument      { return argument{oid: pgtype.TextOID, value: value} }
func bigint(value int) argument       { return argument{oid: pgtype.Int8OID, value: value} }
func texts(values []string) argument  { return array(pgtype.TextArrayOID, values, totalSize(values)) }
func bigints(values []int64) argument { return array(pgtype.Int8ArrayOID, values, 8*len(values)) }
func byteas(values [][]byte) argument { return array(pgtype.ByteaArrayOID, values, totalSize(values)) }

// array is an argument whose elements have the given size in all.
func array[E any](oid uint32, elements []E, size int) argument {
	const header, elementHeader = 20, 4
	return argument{oid: oid, value: pgtype.FlatArray[E](elements), size: header + elementHeader*len(elements) + size}
}

func totalSize[E string | []byte](elements []E) (size int) {
	for _, e := range elements {
		size += len(e)
	}
	return size
}

// A statement is sent unnamed, whatever query mode the pool has.
type statement struct {
	sql  string
	args []argument
}

// send sends the statements in one round trip. The caller reads the results
// and closes them.
func send(ctx context.Context, conn *pgx.Conn, statements ...statement) (*pgconn.MultiResultReader, error) {
	var batch pgconn.Batch
	for _, s := range statements {
		values := make([][]byte, len(s.args))
		for i, arg := range s.args {
			// With a nil buffer, an empty text would be sent as NULL.
			value, err := conn.TypeMap().Encode(arg.oid, pgtype.BinaryFormatCode, arg.value, make([]byte, 0, arg.size))
			if err != nil {
				return nil, err
			}
			values[i] = value
		}
		batch.ExecParams(s.sql, values, nil, allBinary, allBinary)
	}
	return conn.PgConn().ExecBatch(ctx, &batch), nil
}

// query calls row for each row that the statements return. The columns are in
// the binary format, and are valid only during that call.
func query(ctx context.Context, conn *pgx.Conn, row func(columns [][]byte), statements ...statement) error {
	results, err := send(ctx, conn, statements...)
	if err != nil {
		return err
	}
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			row(rows.Values())
		}
	}
	return results.Close()
}

// isTrue reads a boolean column in the text or the binary format.
func isTrue(column []byte) bool { return column[0] == 't' || column[0] == 1 }

func decodeBigint(column []byte) int64 { return int64(binary.BigEndian.Uint64(column)) }
