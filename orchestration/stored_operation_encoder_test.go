package orchestration

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/window"
)

// fill gives a field a value that is stored.
func fill(t *testing.T, field reflect.Value) {
	noon := time.Date(2030, 1, 2, 12, 0, 0, 345, time.UTC)
	examples := []any{
		noon, window.Span{Begin: noon}, []byte("saved"), map[string]string{"version": "<17>"},
		Runtime{ID: "db-7", Labels: map[string]string{"region": "eu"}, Windows: []window.Window{window.MustParse("Sat 02:00-04:00 UTC")}},
	}
	for _, example := range examples {
		if reflect.TypeOf(example) == field.Type() {
			field.Set(reflect.ValueOf(example))
			return
		}
	}
	switch {
	case field.CanInt():
		field.SetInt(2)
	case field.Kind() == reflect.Bool:
		field.SetBool(true)
	case field.Kind() == reflect.String:
		field.SetString(`"quoted"`)
	case field.Kind() == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
	default:
		t.Fatalf("there is no example of a %s", field.Type())
	}
}

// The records differ in one field each, so this fails for a field that is left out or taken from another record.
func TestTheEncoderOfACommitStoresEveryFieldOfEachOperation(t *testing.T) {
	var encoder operationEncoder
	for _, field := range reflect.VisibleFields(reflect.TypeFor[operationRecord]()) {
		if field.Anonymous || !field.IsExported() {
			continue
		}
		encoder.encode(new(operationRecord))
		var op operationRecord
		fill(t, reflect.ValueOf(&op).Elem().FieldByIndex(field.Index))
		got := encoder.encode(&op)
		want, err := record.Encode(&op)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got.Bytes()), field.Name)
	}
}

func TestAnOperationIsEncodedWithItsLatestRuntime(t *testing.T) {
	var encoder operationEncoder
	op := operationRecord{Runtime: Runtime{ID: "db-7", Labels: map[string]string{"region": "eu"}}}
	encoder.encode(&op)
	op.setRuntime(Runtime{ID: "db-7", Labels: map[string]string{"region": "us"}})
	assert.Contains(t, string(encoder.encode(&op).Bytes()), `"labels":{"region":"us"}`)
}
