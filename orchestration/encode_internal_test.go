package orchestration

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

// Every field is filled at random, so one that is added to a record and not to its encoding fails.
func TestQuickEncodingsAreExactlyThoseOfTheTags(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var e encoder
	for range 300 {
		for _, record := range []storable{new(attempt), new(eventBatch), new(lock)} {
			fill(reflect.ValueOf(record).Elem(), random)
			if b, ok := record.(*eventBatch); ok && b.Events == nil {
				continue // An empty batch is never written.
			}
			want, err := json.Marshal(record)
			require.NoError(t, err)
			got, err := e.marshal(record)
			require.NoError(t, err)
			require.Equal(t, string(want), string(got))
		}
	}
}

func fill(v reflect.Value, random *rand.Rand) {
	if v.Kind() != reflect.Struct && (!v.CanSet() || random.IntN(3) == 0) {
		return
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(random.Int64N(100) - 10)
	case reflect.Uint8:
		v.SetUint(random.Uint64N(256))
	case reflect.String:
		texts := []string{"plain", "a/b c%", `"{[\`, "<", ">", "&", "\x00\n", "\x7f", "Zürich \u2028", "\xff"}
		v.SetString(texts[random.IntN(len(texts))])
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), random.IntN(3), 3))
		for i := range v.Len() {
			fill(v.Index(i), random)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range random.IntN(4) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(key, random)
			fill(value, random)
			v.SetMapIndex(key, value)
		}
	case reflect.Struct:
		fillStruct(v, random)
	default:
		panic("no way to fill a " + v.Type().String())
	}
}

func fillStruct(v reflect.Value, random *rand.Rand) {
	switch v.Type() {
	case reflect.TypeFor[time.Time]():
		if n := random.Int64N(7); n > 0 {
			v.Set(reflect.ValueOf(time.Unix(1_800_000_000+n, n%2*1500).UTC()))
		}
	case reflect.TypeFor[window.Window]():
		v.Set(reflect.ValueOf(window.MustParse("Sat 22:00-04:00")))
	default:
		for i := range v.NumField() {
			fill(v.Field(i), random)
		}
	}
}
