package strategy_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

var update = flag.Bool("update", false, "rewrite the output in testdata/*.txt")

// TestScripts runs the stories in testdata. Each line is a comment, a command of
// [story.do], or indented: the output of the command before it. Every story
// begins on Wednesday 2026-06-10 at 00:00 UTC.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	word := regexp.MustCompile(`(?:[^\s"]|"[^"]*")+`)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			require.NoError(t, err)
			s := &story{t: t, now: wednesday, out: &strings.Builder{}}
			for line := range strings.Lines(string(want)) {
				if strings.HasPrefix(line, " ") {
					continue
				}
				s.out.WriteString(line)
				words := word.FindAllString(line, -1)
				if len(words) == 0 || words[0] == "#" {
					continue
				}
				var args []string
				options := map[string]string{}
				for _, w := range words[1:] {
					if key, value, ok := strings.Cut(strings.ReplaceAll(w, `"`, ""), "="); ok {
						options[key] = value
					} else {
						args = append(args, key)
					}
				}
				s.do(words[0], args, options)
			}
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(s.out.String()), 0o644))
				return
			}
			require.Equal(t, string(want), s.out.String())
		})
	}
}

type story struct {
	t      *testing.T
	out    *strings.Builder
	now    time.Time
	config strategy.Config
	items  []strategy.Item
	paused bool
	waves  *strategy.Waves // nil until the first look
	wake   time.Time
}

func (s *story) do(command string, args []string, options map[string]string) {
	switch command {
	case "rollout":
		*s = story{t: s.t, out: s.out, now: wednesday}
		s.configure(options)
	case "wave":
		s.addWave(args, options)
	case "add":
		for _, id := range args {
			item := strategy.Item{ID: id, Labels: map[string]string{}, Inserted: s.waves != nil, Wave: s.config.LastWave()}
			s.dress(&item, options)
			s.items = append(s.items, item)
			if s.waves != nil {
				require.NoError(s.t, s.waves.Insert(item))
			}
		}
	case "set":
		s.change(args, func(item *strategy.Item) { s.dress(item, options) })
	case "succeed", "fail", "skip":
		state := map[string]strategy.State{"succeed": strategy.Succeeded, "fail": strategy.Failed, "skip": strategy.Skipped}[command]
		s.change(args, func(item *strategy.Item) { item.State, item.Round = state, s.waves.Checkpoint().Round })
	case "retry":
		s.change(args, func(item *strategy.Item) { item.State = strategy.Pending })
		s.restart(s.waves.Checkpoint().Retry(s.item(args[0]).Wave))
	case "approve":
		s.restart(s.waves.Checkpoint().Approve(args[0]))
	case "accept":
		s.restart(s.waves.Checkpoint().Accept(strategy.Cause(args[0])))
	case "restart":
		s.restart(s.waves.Checkpoint())
	case "pause", "resume":
		s.paused = command == "pause"
		s.waves.SetPaused(s.paused)
	case "verdict":
		var err error
		if text, ok := options["error"]; ok {
			err = errors.New(text)
		}
		s.waves.Verified(s.now.Add(-s.duration(options["took"])), err)
	case "next": // after the given time, if any
		s.now = s.now.Add(s.duration(strings.Join(args, "")))
		s.next()
	case "wake":
		require.False(s.t, s.wake.IsZero(), "there is no time to wake at")
		s.now = s.wake
		s.next()
	case "explain":
		for _, id := range args {
			s.sayWait(s.waves.Explain(id, s.now))
		}
	case "waiting":
		wait, ok := s.waves.Waiting(s.now)
		if !ok {
			s.say("nothing")
			return
		}
		s.sayWait(wait)
	case "progress":
		s.progress()
	default:
		s.t.Fatalf("unknown command %q", command)
	}
}

func (s *story) configure(options map[string]string) {
	s.config = strategy.Config{
		Pace: strategy.Pace{
			Parallel: s.amount(options["parallel"]), Limits: map[string]strategy.Amount{},
			Spacing: s.duration(options["spacing"]), Estimate: s.duration(options["estimate"]),
		},
		MaxFailures: s.amount(options["maxFailures"]),
		Verify:      options["verifier"] != "",
	}
	for key, value := range options {
		if label, ok := strings.CutPrefix(key, "limits."); ok {
			s.config.Pace.Limits[label] = s.amount(value)
		}
	}
	if in, ok := options["start"]; ok {
		s.config.Start = s.now.Add(s.duration(in))
	}
}

func (s *story) addWave(args []string, options map[string]string) {
	w := strategy.Wave{
		Name: args[0], Size: s.amount(options["size"]), PromoteAt: s.amount(options["promoteAt"]),
		Soak: s.duration(options["soak"]), Approval: slices.Contains(args, "approval"), Optional: slices.Contains(args, "optional"),
	}
	if plan, ok := options["plan"]; ok {
		w.Select = func(_ string, labels map[string]string) bool { return labels["plan"] == plan }
	}
	s.config.Waves = append(s.config.Waves, w)
}

func (s *story) dress(item *strategy.Item, options map[string]string) {
	for key, value := range options {
		switch key {
		case "window":
			item.Schedule = window.NewSchedule(nil, nil)
			if value != "none" {
				item.Schedule = schedule(value, strings.Fields(options["freeze"])...)
			}
		case "estimate":
			item.Estimate = s.duration(value)
		case "immediate":
			item.Immediate = true
		case "hold":
			item.Hold = strategy.Hold{Code: strategy.Code(value)}
			if d := s.duration(options["for"]); d > 0 {
				item.Hold.Until = s.now.Add(d)
			}
		case "freeze", "for":
		default:
			item.Labels[key] = value
		}
	}
}

func (s *story) item(id string) *strategy.Item {
	i := slices.IndexFunc(s.items, func(item strategy.Item) bool { return item.ID == id })
	require.NotEqual(s.t, -1, i, "no item %q", id)
	return &s.items[i]
}

func (s *story) change(ids []string, change func(*strategy.Item)) {
	for _, id := range ids {
		change(s.item(id))
		require.NoError(s.t, s.waves.Update(*s.item(id)))
	}
}

func (s *story) restart(checkpoint strategy.Checkpoint) {
	s.waves = rebuild(s.t, s.config, checkpoint, s.items)
	s.waves.SetPaused(s.paused)
}

// rebuild does what a driver does after a restart.
func rebuild(t *testing.T, config strategy.Config, checkpoint strategy.Checkpoint, items []strategy.Item) *strategy.Waves {
	stored, err := json.Marshal(checkpoint)
	require.NoError(t, err)
	var loaded strategy.Checkpoint
	require.NoError(t, json.Unmarshal(stored, &loaded))
	w, err := strategy.NewWaves(config, loaded)
	require.NoError(t, err)
	for _, item := range items {
		require.NoError(t, w.Insert(item))
	}
	return w
}

func (s *story) next() {
	if s.waves == nil {
		s.config.Assign(s.items, latest(s.now, s.config.Start))
		s.restart(strategy.Checkpoint{})
	}
	plan := s.waves.Next(s.now)
	var ids, parts []string
	for _, start := range plan.Start {
		ids = append(ids, start.ID)
		s.waves.Started(start.ID, s.now)
		s.item(start.ID).State, s.config.LastStart = strategy.InProgress, s.now
	}
	part := func(wanted bool, text string) {
		if wanted {
			parts = append(parts, text)
		}
	}
	part(len(ids) > 0, "start "+strings.Join(ids, " "))
	part(plan.Halt.Cause != "", fmt.Sprintf("halt (%s): %s", plan.Halt.Cause, plan.Halt.Message))
	part(plan.Verify, "verify")
	part(!plan.Wake.IsZero(), "wake "+short(plan.Wake))
	part(plan.Done, "done")
	part(len(parts) == 0, "nothing")
	s.wake = plan.Wake
	s.say("%s: %s", short(s.now), strings.Join(parts, "; "))
}

func (s *story) progress() {
	p := s.waves.Progress(s.now)
	text := "in " + p.Wave
	if !p.SoakUntil.IsZero() {
		text += ", soaking until " + short(p.SoakUntil)
	}
	if p.Approval != "" {
		text += fmt.Sprintf(", %s needs approval (only that: %t)", p.Approval, p.AwaitingApproval)
	}
	for i := range len(s.config.Waves) + 1 {
		if at, known := s.waves.Opens(i); known && at.IsZero() {
			text += "; " + s.config.WaveName(i) + " is open"
		} else if known {
			text += "; " + s.config.WaveName(i) + " opens " + short(at)
		}
	}
	s.say("%s", text)
}

func (s *story) sayWait(w strategy.Wait) {
	if w.Until.IsZero() {
		s.say("[%s] %s", w.Code, w.Message)
	} else {
		s.say("[%s until %s] %s", w.Code, short(w.Until), w.Message)
	}
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(s.out, "    "+format+"\n", args...) }

func (s *story) amount(text string) (a strategy.Amount) {
	require.NoError(s.t, a.UnmarshalText([]byte(text)))
	return a
}

func (s *story) duration(text string) time.Duration {
	if text == "" {
		return 0
	}
	d, err := time.ParseDuration(text)
	require.NoError(s.t, err)
	return d
}

func short(t time.Time) string { return t.UTC().Format("Mon Jan 2 15:04") }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
