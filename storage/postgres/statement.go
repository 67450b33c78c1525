package postgres

import (
	"context"
	"encoding/binary"
	"sync"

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
}

func text(value string) argument { return argument{pgtype.TextOID, value} }
func bigint(value int) argument  { return argument{pgtype.Int8OID, value} }
func texts(values []string) argument {
	return argument{pgtype.TextArrayOID, pgtype.FlatArray[string](values)}
}
func bigints(values []int64) argument {
	return argument{pgtype.Int8ArrayOID, pgtype.FlatArray[int64](values)}
}
func byteas(values [][]byte) argument {
	return argument{pgtype.ByteaArrayOID, pgtype.FlatArray[[]byte](values)}
}

// buffers has the *[]byte into which arguments are encoded. None is nil, as an empty text would then be sent as NULL.
var buffers = sync.Pool{New: func() any { return &[]byte{} }}

// A statement is sent unnamed, whatever query mode the pool has.
type statement struct {
	sql  string
	args []argument
}

// send sends the statements in one round trip. The caller reads the results
// and closes them.
func send(ctx context.Context, conn *pgx.Conn, statements ...statement) (*pgconn.MultiResultReader, error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	var batch pgconn.Batch
	for _, s := range statements {
		*buffer = (*buffer)[:0] // The batch has copied the last statement's.
		values := make([][]byte, len(s.args))
		for i, arg := range s.args {
			longer, err := conn.TypeMap().Encode(arg.oid, pgtype.BinaryFormatCode, arg.value, *buffer)
			if err != nil {
				return nil, err
			}
			if longer != nil { // Otherwise the value is NULL.
				values[i] = longer[len(*buffer):]
				*buffer = longer
			}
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
