package label_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/internal/label"
)

func TestKeysIgnoreLetterCase(t *testing.T) {
	for a, b := range map[string]string{"globalAccountID": "GLOBALaccountid", "Größe": "GRÖßE", "οδός": "ΟΔΌΣ"} {
		assert.Equal(t, label.Key(a), label.Key(b))
		assert.Equal(t, "x", label.Value(map[string]string{a: "x"}, b))
	}
	assert.Equal(t, "region", label.Key("Region"))
}

func TestValue(t *testing.T) {
	labels := map[string]string{"Region": "title", "REGION": "upper", "region": "lower", "regions": "longer"}
	assert.Equal(t, "lower", label.Value(labels, "region"), "the exact key wins")
	for range 20 {
		assert.Equal(t, "upper", label.Value(labels, "reGion"), "then the lowest")
	}
	assert.Empty(t, label.Value(labels, "reg"))
	assert.Empty(t, label.Value(nil, "region"))
	assert.Zero(t, testing.AllocsPerRun(10, func() { label.Value(labels, "reGion") }))
}
