package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
)

// listing says where the output of a tool has what, so that it needs no [Field].
type listing struct {
	// enclosure is the key under which the tool writes its list, if it has one.
	enclosure string
	// An object is one of the tool's if it has a name and any of the marks.
	marks []string
	// The ID is the name, after the scope and a "/" if it has a scope.
	scope, name string
	// topLevel makes labels of the object's own values.
	topLevel bool
	tags     string
	// readTimes reads the windows and freezes at the path times.
	times     string
	readTimes func(*fleetBuilder, document.Value) (windows, freezes parsedWindows)
}

// listings are tried in order: a database instance also names its cluster.
var listings = []*listing{
	{
		enclosure: "items", marks: []string{"apiVersion", "metadata.uid", "metadata.resourceVersion"},
		scope: "metadata.namespace", name: "metadata.name", tags: "metadata.labels",
		times: "spec.maintenance.timeWindow", readTimes: readOneWindow,
	},
	{
		enclosure: "DBInstances", marks: []string{"DBInstanceIdentifier"},
		name: "DBInstanceIdentifier", topLevel: true, tags: "TagList",
		times: "PreferredMaintenanceWindow", readTimes: readOneWindow,
	},
	{
		enclosure: "DBClusters", marks: []string{"DBClusterIdentifier"},
		name: "DBClusterIdentifier", topLevel: true, tags: "TagList",
		times: "PreferredMaintenanceWindow", readTimes: readOneWindow,
	},
	{
		marks: []string{"maintenancePolicy", "resourceLabels", "nodePools", "currentMasterVersion"},
		scope: "location", name: "name", topLevel: true, tags: "resourceLabels",
		times: "maintenancePolicy.window", readTimes: readGKEPolicy,
	},
}

// listingOf returns the listing that an object is from, or nil.
func listingOf(v document.Value) *listing {
	has := func(path string) bool { return v.Find(path).Written() }
	for _, l := range listings {
		if !has(l.name) || !slices.ContainsFunc(l.marks, has) || l.enclosure == "" && !has(l.scope) {
			continue
		}
		// A fleet in our own form may well have a label called DBClusterIdentifier.
		if hasOwnID(v) && !hasForeignNesting(v) {
			return nil
		}
		return l
	}
	return nil
}

// hasForeignNesting reports whether an object nests anything but labels, windows and freezes.
func hasForeignNesting(v document.Value) bool {
	return slices.ContainsFunc(v.Keys(), func(key string) bool {
		name := strings.ToLower(trim(key))
		return roles[name] == labelRole && fieldRoles[name] == labelRole && isNested(v.Find(key))
	})
}

// listingUnder returns the listing whose list is under a key, or nil.
func listingUnder(key string) *listing {
	for _, l := range listings {
		if l.enclosure != "" && l.enclosure == key {
			return l
		}
	}
	return nil
}

// read gives the next runtime what the listing has, unless a field overrides it.
// Fields add to the labels and the freezes, so that none is lost.
func (l *listing) read(b *fleetBuilder, v document.Value) {
	if !b.fields.has(idRole) {
		failAt(v.Find(l.name), b.set(column{identity: identity{role: idRole}}, l.id(v)))
	}
	if l.topLevel {
		b.readValue(column{identity: identity{role: labelsRole}, rank: topLevelRank}, v)
	}
	b.readValue(column{identity: identity{role: labelsRole}, rank: tagRank}, v.Find(l.tags))

	times := v.Find(l.times)
	if !times.Present() {
		return
	}
	windows, freezes := l.readTimes(b, times)
	if !b.fields.has(windowRole) {
		failAt(times, b.addWindows(windowRole, windows.in("UTC")))
	}
	failAt(times, b.addWindows(freezeRole, freezes.in("UTC")))
}

func (l *listing) id(v document.Value) string {
	name := v.Find(l.name).Text()
	if l.scope == "" || name == "" {
		return name
	}
	if scope := v.Find(l.scope).Text(); scope != "" {
		return scope + "/" + name
	}
	return name
}

func readOneWindow(b *fleetBuilder, v document.Value) (windows, freezes parsedWindows) {
	return b.windowsOf(v), parsedWindows{}
}

// readGKEPolicy reads a cluster's maintenancePolicy.window. An unknown key is an
// error, since it is probably a new kind of window.
func readGKEPolicy(b *fleetBuilder, v document.Value) (windows, freezes parsedWindows) {
	o := v.Object("recurringWindow", "dailyMaintenanceWindow", "maintenanceExclusions")
	switch recurring, daily := o.Get("recurringWindow"), o.Get("dailyMaintenanceWindow"); {
	case recurring.Present() && daily.Present():
		v.Failf("a cluster has a recurring or a daily window, not both")
	case recurring.Present() && !recurring.Has("recurrence"):
		recurring.Failf(`a recurring window needs a "recurrence"`)
	case recurring.Present():
		windows = b.windowsOf(recurring)
	case daily.Present() && !daily.Has("startTime"):
		daily.Failf(`a daily window needs a "startTime"`)
	case daily.Present():
		windows = shared(b.windows, dailyGKEWindow(daily), parseWindows)
	}
	for _, exclusion := range o.Get("maintenanceExclusions").Entries() {
		// Whatever its scope: drydock cannot know what kind of change an operation is.
		times := exclusion.Object("startTime", "endTime", "maintenanceExclusionOptions")
		begin, end := times.Get("startTime"), times.Get("endTime")
		if !begin.Present() || !end.Present() {
			exclusion.Failf(`an exclusion needs a "startTime" and an "endTime"`)
			continue
		}
		faults := v.Faults()
		text := begin.Time().Format(time.RFC3339Nano) + ".." + end.Time().Format(time.RFC3339Nano)
		freeze := shared(b.windows, text, parseWindows)
		if v.Faults() == faults {
			failAt(exclusion, freeze.err)
		}
		freezes.windows = append(freezes.windows, freeze.windows...)
	}
	return windows, freezes
}

// dailyGKEWindow turns {startTime: "03:00", duration: "PT4H0M0S"} into a window's
// text. GKE fills the duration in itself, always with four hours.
func dailyGKEWindow(v document.Value) string {
	o := v.Object("startTime", "duration")
	return o.Get("startTime").Text() + " for " + strings.TrimPrefix(cmp.Or(o.Get("duration").Text(), "4h"), "PT")
}
