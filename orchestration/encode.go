package orchestration

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// quickly is a record that is written for each operation, where reflection
// would be a third of the manager's work. A test holds each such encoding to
// exactly what encoding/json makes of the struct's tags.
type quickly interface{ encode(*encoder) }

func (a *attempt) encode(e *encoder) {
	e.begin(a.stamp)
	e.open("runtime", '{')
	e.key("id").quote(a.Runtime.ID)
	e.strings("labels", a.Runtime.Labels)
	rare(e, "windows", a.Runtime.Windows, len(a.Runtime.Windows) > 0)
	rare(e, "freezes", a.Runtime.Freezes, len(a.Runtime.Freezes) > 0)
	e.close('}')
	e.key("attempt").integer(int64(a.Number))
	e.key("state").quote(string(a.State))
	e.text("message", a.Message)
	e.number("wave", int64(a.Wave))
	e.strings("parameters", a.Parameters)
	e.number("estimate", int64(a.Estimate))
	e.key("createdAt").instant(a.CreatedAt)
	e.time("startedAt", a.StartedAt)
	e.time("endedAt", a.EndedAt)
	rare(e, "window", a.Window, !a.Window.Begin.IsZero() || !a.Window.End.IsZero())
	e.time("notBefore", a.NotBefore)
	e.time("nextCall", a.NextCall)
	rare(e, "saved", a.Saved, len(a.Saved) > 0)
	rare(e, "notices", a.Notices, a.Notices != nil)
	e.number("retries", int64(a.Retries))
	e.number("errors", int64(a.Errors))
	e.number("crashes", int64(a.Crashes))
	e.number("round", int64(a.Round))
	e.flag("uncounted", a.Uncounted)
	e.flag("retry", a.Retry)
	e.flag("immediate", a.Immediate)
	e.flag("unmade", a.Unmade)
	e.flag("unconfirmed", a.Unconfirmed)
	e.flag("missing", a.Missing)
	e.flag("calling", a.Calling)
	e.flag("polled", a.Polled)
	e.flag("interrupted", a.Interrupted)
	e.flag("abandoned", a.Abandoned)
	e.close('}')
}

func (b *eventBatch) encode(e *encoder) {
	e.begin(b.stamp)
	e.key("first").integer(b.First)
	e.open("events", '[')
	for i := range b.Events {
		event := &b.Events[i]
		e.comma()
		e.buf = append(e.buf, '{')
		e.key("time").instant(event.Time)
		e.key("type").quote(string(event.Type))
		e.text("runtime", event.Runtime)
		e.number("attempt", int64(event.Attempt))
		e.text("state", string(event.State))
		e.text("message", event.Message)
		e.text("by", event.By)
		e.text("reason", event.Reason)
		e.close('}')
	}
	e.close(']')
	e.close('}')
}

func (l *lock) encode(e *encoder) {
	e.begin(l.stamp)
	e.text("holder", l.Holder)
	rare(e, "started", l.Started, len(l.Started) > 0)
	e.close('}')
}

// encoder writes JSON. The methods that take a key leave an empty value out.
type encoder struct {
	buf []byte
	err error
	// The operations of one commit mostly share their times.
	times [4]struct {
		at   time.Time
		text []byte
	}
	evicted int
}

// marshal returns a record's JSON, in memory of its own.
func (e *encoder) marshal(value storable) ([]byte, error) {
	quick, ok := value.(quickly)
	if !ok {
		return json.Marshal(value)
	}
	e.buf, e.err = e.buf[:0], nil
	quick.encode(e)
	return slices.Clone(e.buf), e.err
}

func (e *encoder) begin(s stamp) {
	e.buf = append(e.buf, '{')
	e.key("format").integer(int64(s.Format))
}

func (e *encoder) open(key string, bracket byte) {
	e.key(key)
	e.buf = append(e.buf, bracket)
}

func (e *encoder) close(bracket byte) { e.buf = append(e.buf, bracket) }

func (e *encoder) comma() {
	if last := e.buf[len(e.buf)-1]; last != '{' && last != '[' {
		e.buf = append(e.buf, ',')
	}
}

// key writes one of our own keys, which need no escaping.
func (e *encoder) key(key string) *encoder {
	e.comma()
	e.buf = append(append(append(e.buf, '"'), key...), '"', ':')
	return e
}

func (e *encoder) text(key, value string) {
	if value != "" {
		e.key(key).quote(value)
	}
}

func (e *encoder) number(key string, value int64) {
	if value != 0 {
		e.key(key).integer(value)
	}
}

func (e *encoder) flag(key string, value bool) {
	if value {
		e.key(key)
		e.buf = append(e.buf, "true"...)
	}
}

func (e *encoder) time(key string, value time.Time) {
	if !value.IsZero() {
		e.key(key).instant(value)
	}
}

func (e *encoder) strings(key string, values map[string]string) {
	if len(values) == 0 {
		return
	}
	keys := make([]string, 0, 16)
	for k := range values {
		keys = append(keys, k)
	}
	slices.Sort(keys)
	e.open(key, '{')
	for _, k := range keys {
		e.comma()
		e.quote(k)
		e.buf = append(e.buf, ':')
		e.quote(values[k])
	}
	e.close('}')
}

// rare leaves a value to encoding/json.
func rare[T any](e *encoder, key string, value T, present bool) {
	if present {
		e.key(key).add(json.Marshal(value))
	}
}

func (e *encoder) add(data []byte, err error) {
	if e.buf = append(e.buf, data...); err != nil {
		e.err = err
	}
}

func (e *encoder) integer(n int64) { e.buf = strconv.AppendInt(e.buf, n, 10) }

func (e *encoder) quote(s string) {
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			e.add(json.Marshal(s))
			return
		}
	}
	e.buf = append(append(append(e.buf, '"'), s...), '"')
}

func (e *encoder) instant(t time.Time) {
	for i := range e.times {
		if known := &e.times[i]; known.at == t && known.text != nil { //nolint:staticcheck // The zone is written too, so Equal would not do.
			e.add(known.text, nil)
			return
		}
	}
	slot := &e.times[e.evicted%len(e.times)]
	text, err := t.AppendText(append(slot.text[:0], '"'))
	slot.at, slot.text = t, append(text, '"')
	e.evicted++
	e.add(slot.text, err)
}
