package metrics_test

import (
	"testing"

	"github.com/drydock/drydock/internal/leak"
)

func TestMain(m *testing.M) { leak.Check(m) }
