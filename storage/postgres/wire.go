package postgres

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"
)

// allBinary asks for PostgreSQL's binary format for every parameter or column.
var allBinary = []int16{pgtype.BinaryFormatCode}

// array is a one-dimensional array without NULLs, in the binary format.
type array []byte

// newArray starts an array that is to get length elements with size bytes in all.
func newArray(elementOID uint32, length, size int) array {
	a := make(array, 0, 20+4*length+size)
	// The dimensions, whether there are NULLs, the type, the length, the first index.
	for _, field := range [...]uint32{1, 0, elementOID, uint32(length), 1} {
		a = binary.BigEndian.AppendUint32(a, field)
	}
	return a
}

func arrayOf[T string | []byte](elementOID uint32, length int, element func(int) T) array {
	size := 0
	for i := range length {
		size += len(element(i))
	}
	a := newArray(elementOID, length, size)
	for i := range length {
		e := element(i)
		a = append(binary.BigEndian.AppendUint32(a, uint32(len(e))), e...)
	}
	return a
}

func textArray(texts []string) array {
	return arrayOf(pgtype.TextOID, len(texts), func(i int) string { return texts[i] })
}

func bigintArray[T ~int | ~int64](length int, element func(int) T) array {
	a := newArray(pgtype.Int8OID, length, 8*length)
	for i := range length {
		a = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(a, 8), uint64(element(i)))
	}
	return a
}

func encodeBigint(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func decodeBigint(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) }
