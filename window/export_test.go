package window

import (
	"errors"
	"testing"
	"time"
)

// HideZoneFiles makes every zone that is not loaded yet fail to load, until the test ends.
func HideZoneFiles(t *testing.T) {
	load, have := loadLocation, haveZoneFiles
	t.Cleanup(func() { loadLocation, haveZoneFiles = load, have })
	loadLocation = func(name string) (*time.Location, error) { return nil, errors.New("unknown time zone " + name) }
	haveZoneFiles = findZoneFiles
}
