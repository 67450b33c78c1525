package window

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/document"
)

// zone is a time zone or a fixed offset. There is one for each name, so zones
// compare as pointers.
type zone struct {
	name     string
	location *time.Location
	fixed    bool
	offset   micros // if fixed
}

var (
	utc   = &zone{name: "UTC", location: time.UTC, fixed: true}
	zones sync.Map // by name in lower case

	offsetSyntax   = regexp.MustCompile(`^(?:utc|gmt)? *([+-]) *(\d\d?)(?::?(\d\d))?$`)
	zoneNameSyntax = regexp.MustCompile(`^[a-z][a-z0-9_+-]{0,30}(/[a-z0-9_+-]{1,30}){0,2}$`)
	letters        = regexp.MustCompile(`[a-z]+`)
)

func parseZone(text string) (*zone, error) {
	key := strings.ToLower(text)
	if key == "utc" || key == "gmt" || key == "z" {
		return utc, nil
	}
	if known, ok := zones.Load(key); ok {
		return known.(*zone), nil
	}
	z, err := loadZone(text, key)
	if err != nil || z == utc {
		return z, err
	}
	known, _ := zones.LoadOrStore(strings.ToLower(z.name), z)
	return known.(*zone), nil
}

func loadZone(text, key string) (*zone, error) {
	if m := offsetSyntax.FindStringSubmatch(key); m != nil {
		return offsetZone(text, m[1], m[2], m[3])
	}
	if instead, ok := abbreviations[key]; ok {
		return nil, fmt.Errorf("%q is an abbreviation, which does not say where or whether the clocks change: use a zone name such as %s", text, instead)
	}
	if key == "local" || key == "localtime" {
		return nil, fmt.Errorf("%q would differ from host to host: use a zone name such as Europe/Berlin, or UTC", text)
	}
	area, _, _ := strings.Cut(key, "/")
	if zoneNameSyntax.MatchString(key) && area != "posix" && area != "right" && area != "posixrules" && area != "factory" {
		for _, name := range []string{letters.ReplaceAllStringFunc(key, spellZoneWord), text} {
			if location, err := loadLocation(name); err == nil {
				return &zone{name: name, location: location}, nil
			}
		}
		if !haveZoneFiles() {
			return nil, fmt.Errorf(`cannot load the zone %q, as this system has no zone files: add import _ "time/tzdata" to the program`, text)
		}
	}
	return nil, errors.New("unknown zone " + document.Quote(text) + suggestZone(key))
}

// A test replaces these two, since it cannot hide the system's zone files.
var (
	loadLocation  = time.LoadLocation
	haveZoneFiles = sync.OnceValue(findZoneFiles)
)

func findZoneFiles() bool {
	_, err := loadLocation("Europe/Berlin")
	return err == nil
}

func offsetZone(text, sign, hours, minutes string) (*zone, error) {
	h, _ := strconv.Atoi(hours)
	m, _ := strconv.Atoi(minutes)
	offset := micros(h)*hour + micros(m)*minute
	switch {
	case m > 59 || offset > 18*hour:
		return nil, fmt.Errorf("%q is not an offset from UTC: want one from -18:00 to +18:00", text)
	case offset == 0:
		return utc, nil
	case sign == "-":
		offset = -offset
	}
	name := fmt.Sprintf("%s%02d:%02d", sign, h, m)
	return &zone{name: name, location: time.FixedZone(name, int(offset/second)), fixed: true, offset: offset}, nil
}

// spellZoneWord restores the letter case of one word of a zone's name. Go cannot
// list the zones, and looks them up only by their exact names.
func spellZoneWord(word string) string {
	for _, irregular := range irregularZoneWords {
		if strings.EqualFold(word, irregular) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

var irregularZoneWords = strings.Fields(`au es of ACT BajaNorte BajaSur CDT CHAT ComodRivadavia CST DeNoronha
	DumontDUrville EasterIsland EDT EST GB GMT IN LHI McMurdo MDT MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC`)

// couldBeZone reports whether the end of a window's text was probably meant as
// its zone: it is one word, an offset, or near the name of a zone.
func couldBeZone(text string) bool {
	_, isNear := nearestZone(text)
	return isNear || !strings.Contains(text, " ") || offsetSyntax.MatchString(strings.ToLower(text))
}

func suggestZone(text string) string {
	if name, ok := nearestZone(text); ok {
		return fmt.Sprintf(" (did you mean %q?)", name)
	}
	return " (want a name such as Europe/Berlin, UTC, or an offset such as +02:00)"
}

func nearestZone(text string) (string, bool) {
	text = strings.ReplaceAll(text, " ", "_")
	for _, name := range wellKnownZones {
		if _, city, _ := strings.Cut(name, "/"); strings.EqualFold(city, text[strings.LastIndex(text, "/")+1:]) {
			return name, true
		}
	}
	return document.Nearest(text, wellKnownZones...)
}

// wellKnownZones serve only for suggestions.
var wellKnownZones = strings.Fields(`UTC Africa/Cairo Africa/Johannesburg Africa/Lagos Africa/Nairobi
	America/Anchorage America/Bogota America/Chicago America/Denver America/Halifax America/Los_Angeles
	America/Mexico_City America/New_York America/Phoenix America/Santiago America/Sao_Paulo America/Toronto
	America/Vancouver Asia/Bangkok Asia/Dubai Asia/Hong_Kong Asia/Jakarta Asia/Jerusalem Asia/Kolkata Asia/Riyadh
	Asia/Seoul Asia/Shanghai Asia/Singapore Asia/Tokyo Australia/Melbourne Australia/Perth Australia/Sydney
	Europe/Amsterdam Europe/Athens Europe/Berlin Europe/Dublin Europe/Helsinki Europe/Istanbul Europe/Lisbon
	Europe/London Europe/Madrid Europe/Moscow Europe/Paris Europe/Prague Europe/Rome Europe/Stockholm
	Europe/Vienna Europe/Warsaw Europe/Zurich Pacific/Auckland Pacific/Honolulu`)

// abbreviations gives the zones to use instead. The zone files know a few of
// them, but not as people mean them: EST there never has summer time.
var abbreviations = func() map[string]string {
	instead := map[string]string{}
	for names, zones := range map[string]string{
		"cet cest met mez mesz": "Europe/Berlin", "eet eest": "Europe/Athens", "wet west": "Europe/Lisbon",
		"bst": "Europe/London", "msk": "Europe/Moscow", "ist": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
		"est edt et": "America/New_York", "cst": "America/Chicago or Asia/Shanghai", "cdt ct": "America/Chicago",
		"mst mdt mt": "America/Denver or America/Phoenix", "pst pdt pt": "America/Los_Angeles",
		"akst akdt": "America/Anchorage", "hst": "Pacific/Honolulu", "ast adt": "America/Halifax",
		"brt": "America/Sao_Paulo", "jst": "Asia/Tokyo", "kst": "Asia/Seoul", "sgt": "Asia/Singapore",
		"hkt": "Asia/Hong_Kong", "gst": "Asia/Dubai", "sast": "Africa/Johannesburg",
		"aest aedt": "Australia/Sydney", "acst acdt": "Australia/Adelaide", "awst": "Australia/Perth",
		"nzst nzdt": "Pacific/Auckland",
	} {
		for name := range strings.FieldsSeq(names) {
			instead[name] = zones
		}
	}
	return instead
}()
