package config_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
)

// inventory reads text from a pipe, with fields written as NAME=PATH.
func inventory(text string, fields ...string) (*config.Inventory, error) {
	var parsed []config.Field
	for _, f := range fields {
		name, path, _ := strings.Cut(f, "=")
		parsed = append(parsed, config.Field{Name: name, Path: path})
	}
	return config.ReadInventory("pipe", strings.NewReader(text), parsed...)
}

func assertFleet(t *testing.T, want, text string, fields ...string) {
	t.Helper()
	got, err := inventory(text, fields...)
	if assert.NoError(t, err, text) {
		data, err := json.Marshal(append(orchestration.Fleet{}, got.Fleet...))
		require.NoError(t, err)
		assert.JSONEq(t, want, string(data), text)
	}
}

func TestTheToolsListingsNeedNoFields(t *testing.T) {
	assertFleet(t, `[
		{"id": "node-1", "labels": {"pool": "général", "topology.kubernetes.io/zone": "eu-west-1a"}},
		{"id": "garden-a/shop", "windows": ["daily 03:00-05:00 +02:00"]}]`, sample(t, "nodes.yaml"))

	const instances = `[{"id": "orders-1", "windows": ["Sun 23:45-00:30 UTC"], "labels": {
		"DBInstanceIdentifier": "orders-1", "DBClusterIdentifier": "orders", "PreferredMaintenanceWindow": "sun:23:45-mon:00:30",
		"engine": "ours", "slot": "Wed 01:00-03:00"}}]`
	listing := sample(t, "instances.json")
	assertFleet(t, instances, listing)
	assertFleet(t, instances, listing[strings.Index(listing, "["):strings.LastIndex(listing, "}")])

	assertFleet(t, `[{"id": "europe-west1/shop", "labels": {"id": "9f01", "location": "europe-west1", "name": "shop", "env": "prod"},
		"windows": ["rrule FREQ=WEEKLY;BYDAY=SA,SU from 2026-02-02 01:00 for 6h UTC"],
		"freezes": ["2026-12-20T00:00:00Z..2027-01-10T00:00:00Z"]}]`, sample(t, "clusters.json"))
}

func TestShapesOfAListing(t *testing.T) {
	const a, b = `{"apiVersion": "v1", "metadata": {"name": "a"}}`, `{"apiVersion": "v1", "metadata": {"name": "b"}}`
	for _, text := range []string{
		`{"metadata": {"list": [1e999]}, "items": [` + a + `,` + b + `], "kind": "List"}`,
		`{"items": [` + a + `]}` + "\n" + `{"items": [` + b + `]}`,
		`{"kind": "NodeList", "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]}`,
		`[` + a + `,` + b + `]`,
		a + "\n" + b,
		"%YAML 1.2\n---\nitems:\n  - " + a + "\n  - " + b + "\n",
		"{items: [" + a + ", " + b + "]}",
	} {
		assertFleet(t, `[{"id": "a"}, {"id": "b"}]`, text)
	}
	assertFleet(t, `[{"id": "a"}]`, a)
	assertFleet(t, `[{"id": "a"}]`, "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n")
	assertFleet(t, `[]`, "apiVersion: v1\nitems: []\nkind: List\n")
	assertFleet(t, `[]`, `{"DBClusters": []}`, "plan=Engine")
}

func TestOurOwnFormIsNotTakenForAListing(t *testing.T) {
	assertFleet(t, `[{"id": "a", "labels": {"DBClusterIdentifier": "b", "c": "d"}}]`, `[{"id": "a", "DBClusterIdentifier": "b", "labels": {"c": "d"}}]`)
	assertFleet(t, `[{"id": "a", "labels": {"name": "b", "location": "c", "nodePools": "3"}}]`, `[{"id": "a", "name": "b", "location": "c", "nodePools": 3}]`)
	assertFleet(t, `[{"id": "a"}]`, `[{"id": "a", "metadata": {"name": "b"}}]`, "id=id")
	assertFleet(t, `[{"id": "a"}]`, "Exported:\n- by us\n\nid\na\n")
}

func TestFieldsAddToAListingOrOverrideIt(t *testing.T) {
	got, err := inventory(sample(t, "instances.json"), "window=TagList.Slot", "engine=Endpoint.Port", "id=DBClusterIdentifier")
	require.NoError(t, err)
	assert.Equal(t, "orders [Wed 01:00-03:00] 5432", fmt.Sprint(got.Fleet[0].ID, " ", got.Fleet[0].Windows, " ", got.Fleet[0].Labels["engine"]))

	const shoot = `{"apiVersion": "v1", "metadata": {"name": "a", "labels": {"x": "1", "y": "1"}, "annotations": {"y": "2", "example.com/off": "Dec 25"}},
		"spec": {"maintenance": {"timeWindow": {"begin": "03:00", "end": "05:00"}}}, "tz": "Asia/Tokyo"}`
	assertFleet(t, `[{"id": "a", "labels": {"x": "1", "y": "2", "example.com/off": "Dec 25"}, "windows": ["daily 03:00-05:00 UTC"], "freezes": ["Dec 25 Asia/Tokyo"]}]`,
		shoot, "labels=metadata.annotations", "freeze=metadata.annotations.example.com/off", "zone=tz")
}

func TestFieldsSayWhereAFileHasWhat(t *testing.T) {
	const want = `[{"id": "a", "labels": {"id": "7", "plan": "gold", "zone": "z1"},
		"windows": ["Sat Asia/Tokyo", "Sun UTC"], "freezes": ["Dec 24 Asia/Tokyo", "Dec 25 Asia/Tokyo"]}]`
	fields := []string{"id=host name", "window=Slot", "windows=Spare", "freeze=Off", "zone=TZ", "plan=Tier", "labels.zone=AZ"}
	for _, text := range []string{
		"Our hosts\nid;Host Name;Slot;Spare;freeze;Off;TZ;Tier;plan;AZ\n7;a;Sat;Sun UTC;Dec 24;Dec 25;Asia/Tokyo;gold;old;z1\n",
		`{"id": 7, "Host Name": "a", "slot": {"days": "Sat"}, "spare": ["Sun UTC"], "freeze": "Dec 24", "off": "Dec 25",
			"tz": "Asia/Tokyo", "tier": "gold", "az": "z1", "disks": [{"size": 1}]}`,
		"host name: all of ours\nservers:\n- {id: 7, host name: a, slot: Sat, spare: Sun UTC, freeze: Dec 24, off: Dec 25, tz: Asia/Tokyo, tier: gold, az: z1}\n",
	} {
		assertFleet(t, want, text, fields...)
	}
	assertFleet(t, `[{"id": "long"}]`, `[{"a": {"b": {"c": "short"}}, "a.b": {"c": "long"}}]`, "id=a.b.c")
	assertFleet(t, `[{"id": "a", "labels": {"env": "y"}}]`, `[{"id": "a", "tags": [{"Key": "Env", "Value": "x"}, {"Key": "env", "Value": "y"}]}]`, "labels=tags", "env=tags.env")
}

func TestInventoriesThatWouldBeMisreadAreRefused(t *testing.T) {
	gke := func(window string) string {
		return `[{"name": "a", "location": "b", "maintenancePolicy": {"window": ` + window + `}}]`
	}
	for _, c := range [][]string{
		{`pipe: no header has a column named "id" or "runtimeID"; the columns are "Host Name", "Tier": say which one is the ID, as in --field 'id=Host Name'`, "Hosts\nHost Name,Tier\na,b\n"},
		{`pipe:2: the id is missing; the keys are "size", "hostname": say which one is the ID, as in --field id=hostname`, "[\n" + rows(200, `{"size": [%d], "hostname": "a"},`) + "{}]"},
		{`no header has a column named "host"; the columns are "id"`, "id\na\n", "id=host"},
		{`there is nothing at "host.nam"; the keys are "host"`, `[{"host": {"name": "a"}}]`, "id=host.nam"},
		{`--field window=slott: no runtime has this path`, `[{"id": "a", "slot": "Sat"}]`, "window=slott"},
		{`--field "windw=slot": write "window", or "labels.windw"`, "id,slot\na,Sat\n", "windw=slot"},
		{`--field "id=b": repeats "id=a"`, "a,b\n1,2\n", "id=a", "id=b"},
		{`two columns have this name`, "id,slot,Slot\na,Sat,Sun\n", "window=slot"},
		{`pipe:2: tz: "ET" is an abbreviation`, "id,window,tz\na,Sat,ET\n", "zone=tz"},
		{`to read the list under "servers"`, `{"servers": [{"id": "a"}]}`},
		{`with any --field`, `[{"id": "a", "disks": []}]`},
		{`pipe:2: the object has two lists, "servers" and "spare"`, "{\"servers\": [],\n\"spare\": [{\"id\": \"a\"}]}", "id=id"},
		{`pipe:3: the object has two lists`, "servers:\n- id: a\nspare:\n- id: b\n", "id=id"},
		{`the label "env" is both "x" and "y"`, `[{"id": "a", "tags": {"Env": "x", "env": "y"}}]`, "labels=tags"},
		{`tags[0]: want an object with a "Key" and a "Value"`, `[{"id": "a", "tags": ["x"]}]`, "labels=tags"},
		{`window: begin: "25:00" is not a time`, `[{"id": "a", "window": {"begin": "25:00", "end": "02:00"}}]`},
		{`only a policy`, `[{"id": "a", "freeze": {"calendar": "holidays.ics"}}]`},
		{`sale: an exclusion needs a "startTime" and an "endTime"`, gke(`{"maintenanceExclusions": {"sale": {"startTime": "2027-01-01T00:00:00Z"}}}`)},
		{`"BYHOUR" is not supported`, gke(`{"recurringWindow": {"recurrence": "FREQ=DAILY;BYHOUR=1", "window": {"startTime": "2027-01-01T00:00:00Z", "endTime": "2027-01-01T04:00:00Z"}}}`)},
		{`dailyMaintenanceWindow`, gke(`{"dailyMaintenanceWindow": {}}`)},
		{`recurringWindow`, gke(`{"recurringWindow": ""}`)},
		{`unknown day "Someday"`, "- id: a\n  window:\n    [Someday]\n"},
		{`ansible-inventory -i FILE --list`, "mail.example.com\n\n[db]\ndb-1\n"},
		{`ansible-inventory -i FILE --list`, "[web]\nweb-1\n[web:vars]\nport=22\n"},
	} {
		_, err := inventory(c[1], c[2:]...)
		if assert.ErrorIs(t, err, orchestration.ErrInvalid, c[1]) {
			assert.ErrorContains(t, err, c[0])
			assert.NotContains(t, err.Error(), "\n", "one fault is reported once")
		}
	}
}

// The first release refused windows under such a heading, and took all else for labels.
func TestNewSpellingsTurnAwayNoFileThatUsedToLoad(t *testing.T) {
	for _, value := range []string{
		"fr", "sa,su", "Mon & Tue", "every Sat", "1st,3rd Mon", "2nd Tue of the month", "cron(0 3 ? * 1 *) for 1h",
		"rrule FREQ=DAILY", "22:00-04:00 +1d", "2027-12-23 18:00..2027-12-24 08:00",
	} {
		_, err := inventory("id\tWindows language\na\t" + value)
		assert.NoError(t, err, value)
	}
	for _, value := range []string{
		"Fri", "Every  day", "Sat and Sun", "2nd Tue +4d", "24.12.2026", "2026-12-21 - 2027-01-03 10:00-11:00",
		"Sat Europe/Isle_of_Man", "2026-10-10T20:00:00+02:00 .. 2026-10-11T00:00:00Z",
	} {
		_, err := inventory("id\tWindows language\na\t" + value)
		assert.ErrorContains(t, err, "would be only a label", value)
	}
}

// nodeListing writes a listing of nodes of some 1.5 KB each, as it is read.
type nodeListing struct {
	yaml        bool
	nodes, next int
	pending     strings.Reader
	// each, if it is set, is called before each node.
	each func(node int)
}

var nodeImages = strings.Repeat("registry.example.com/team/image@sha256:0123456789abcdef ", 24)

func (l *nodeListing) piece() string {
	head, tail := "{\n\"apiVersion\": \"v1\",\n\"items\": [\n", "],\n\"kind\": \"List\"\n}\n"
	item := `{"apiVersion": "v1", "metadata": {"name": "node-%d", "labels": {"pool": "général"}},` + "\n" + `"status": {"images": [{"names": ["%s"]}]}}` + "\n"
	if l.yaml {
		head, tail = "apiVersion: v1\nitems:\n", "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
		item = "- apiVersion: v1\n  metadata: {name: node-%d, labels: {pool: général}}\n  status:\n    images:\n    - names:\n      - %s\n"
	} else if l.next > 1 {
		item = "," + item
	}
	switch {
	case l.next == 0:
		return head
	case l.next > l.nodes:
		return tail
	}
	return fmt.Sprintf(item, l.next, nodeImages)
}

func (l *nodeListing) Read(p []byte) (int, error) {
	if l.pending.Len() == 0 && l.next <= l.nodes+1 {
		if l.each != nil {
			l.each(l.next)
		}
		l.pending.Reset(l.piece())
		l.next++
	}
	return l.pending.Read(p)
}

func TestALargeListingIsNeverHeldWhole(t *testing.T) {
	const nodes = 8000
	for _, yaml := range []bool{false, true} {
		before, held := liveHeap(), 0.0
		fleet, err := config.ReadFleet("pipe", &nodeListing{yaml: yaml, nodes: nodes, each: func(node int) {
			if node == nodes {
				held = liveHeap() - before
			}
		}})
		require.NoError(t, err)
		require.Len(t, fleet, nodes)
		assert.Equal(t, orchestration.Runtime{ID: "node-8000", Labels: map[string]string{"pool": "général"}}, fleet[nodes-1])
		assert.Less(t, held, float64(nodes*len(nodeImages)/3), "yaml: %t", yaml)
	}
}

func TestALargeListingKeepsItsLinesAndItsFaults(t *testing.T) {
	for yaml, line := range map[bool]int{false: 1802, true: 5397} {
		data, err := io.ReadAll(&nodeListing{yaml: yaml, nodes: 1000})
		require.NoError(t, err)
		text := string(data)
		want := mustRead(t, "fleet", text)
		assert.Equal(t, want, mustRead(t, "fleet", in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))(strings.ReplaceAll(text, "\n", "\r\n"))))
		assert.Equal(t, want, mustRead(t, "fleet", in(unicode.UTF8BOM)(text)))

		refused(t, "fleet", [][2]string{
			{strings.Replace(text, "node-900", "node-1", 1), fmt.Sprintf(`fleet:%d: the id "node-1" is already on line`, line)},
			{strings.Replace(text, "node-900", `"node"-900`, 1), "not valid"},
			{text + "---\n" + text, map[bool]string{false: "not valid JSON", true: "two lists"}[yaml]},
		})
		if !yaml {
			refused(t, "fleet", [][2]string{{text[:len(text)-3], "ends too soon"}, {text[:len(text)-9000], "ends too soon"}})
		}
		_, err = config.ReadFleet("download", io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF)))
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
}

// BenchmarkReadListing reports the memory in use when the last of 100,000 nodes
// is read, as a share of the listing's size.
func BenchmarkReadListing(b *testing.B) {
	const nodes = 100_000
	for name, yaml := range map[string]bool{"json": false, "yaml": true} {
		b.Run(name, func(b *testing.B) {
			size, _ := io.Copy(io.Discard, &nodeListing{yaml: yaml, nodes: nodes})
			before := liveHeap()
			b.SetBytes(size)
			for b.Loop() {
				_, err := config.ReadFleet("pipe", &nodeListing{yaml: yaml, nodes: nodes, each: func(node int) {
					if node == nodes {
						b.ReportMetric((liveHeap()-before)/float64(size), "held/listing")
					}
				}})
				require.NoError(b, err)
			}
		})
	}
}
