package strategy_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/strategy"
)

func TestAmountSurvivesJSONAndText(t *testing.T) {
	for want, amount := range map[string]strategy.Amount{`null`: {}, `0`: strategy.Count(0), `12`: strategy.Count(12), `"5%"`: strategy.Percent(5)} {
		data, err := json.Marshal(amount)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
		text, err := amount.MarshalText()
		require.NoError(t, err)

		var fromJSON, fromText strategy.Amount
		require.NoError(t, json.Unmarshal(data, &fromJSON))
		require.NoError(t, fromText.UnmarshalText(text))
		assert.Equal(t, amount, fromJSON)
		assert.Equal(t, amount, fromText)
		assert.Equal(t, want == "null", amount.IsZero())
	}
}

func TestAmountReadsOnlyWholeNumbers(t *testing.T) {
	var a strategy.Amount
	require.NoError(t, json.Unmarshal([]byte(`" 7 %"`), &a))
	for _, bad := range []string{`""`, `"%"`, `2.5`, `"0.5%"`, `"5%%"`, `"ten"`, `true`, `[1]`} {
		assert.ErrorContains(t, json.Unmarshal([]byte(bad), &a), "is not a whole number", bad)
	}
	assert.ErrorContains(t, json.Unmarshal([]byte(`99999999999999999999`), &a), "too large")
	assert.Equal(t, strategy.Percent(7), a)
}

func TestValidateNamesEveryFault(t *testing.T) {
	config := strategy.Config{
		Pace: strategy.Pace{
			Parallel: strategy.Count(0), Spacing: -time.Second, Estimate: -time.Hour,
			Limits: map[string]strategy.Amount{"": strategy.Count(1), "Region": strategy.Percent(0), "region": strategy.Percent(101), "rack": {}},
		},
		MaxFailures: strategy.Count(-1),
		Waves: []strategy.Wave{
			{Name: "a", Size: strategy.Count(0)}, {Name: "a", PromoteAt: strategy.Percent(200)}, {Soak: -time.Minute}, {Name: "rest"},
		},
	}
	_, err := strategy.NewWaves(config, strategy.Checkpoint{})
	require.Error(t, err)
	assert.Equal(t, []string{
		`parallel: must be at least 1, not 0`,
		`limits: a label's key is empty`,
		`limits.Region: must be at least 1%, not 0%`,
		`limits.rack: needs a count such as 2 or a percentage such as 25%`,
		`limits.region: is the same label as "Region", since keys ignore letter case`,
		`limits.region: 101% is more than 100%`,
		`spacing: -1s is negative`,
		`estimate: -1h0m0s is negative`,
		`maxFailures: -1 is negative`,
		`waves[0].size: must be at least 1, not 0`,
		`waves[1].name: "a" is already the name of waves[0]`,
		`waves[1].promoteAt: 200% is more than 100%`,
		`waves[2].name: is missing`,
		`waves[2].soak: -1m0s is negative`,
		`waves[3].name: "rest" is reserved for the runtimes that no wave takes`,
	}, strings.Split(err.Error(), "\n"))

	assert.NoError(t, strategy.Config{MaxFailures: strategy.Count(0)}.Validate())
	assert.EqualError(t, strategy.Config{Waves: make([]strategy.Wave, 1001)}.Validate(), "waves: there are 1001, and the limit is 1,000")
	_, err = strategy.NewWaves(strategy.Config{}, strategy.Checkpoint{Wave: 1})
	assert.EqualError(t, err, "checkpoint: wave 1 is not between 0 and 0")
}

func TestAssignPrefersThoseThatCanProveSomethingSoon(t *testing.T) {
	items := []strategy.Item{
		{ID: "a", State: strategy.Skipped},
		{ID: "b", Schedule: schedule("never")},
		{ID: "c", Schedule: schedule("Sun")},
		{ID: "d", Schedule: schedule("Wed 00:00-01:00"), Estimate: 2 * time.Hour},
		{ID: "e", Schedule: schedule("Fri")},
		{ID: "f", Schedule: schedule("Sun"), Immediate: true},
		{ID: "g"},
		{ID: "h", Inserted: true},
	}
	config := strategy.Config{Waves: []strategy.Wave{
		{Name: "chosen", Size: strategy.Count(1), Select: func(id string, _ map[string]string) bool { return id == "c" || id == "d" }},
		{Name: "first", Size: strategy.Percent(1)},
		{Name: "second", Size: strategy.Percent(40)}, // of seven, not eight
		{Name: "third", Size: strategy.Count(2)},
	}}
	config.Assign(items, wednesday)
	got := map[string]string{}
	for _, item := range items {
		got[config.WaveName(item.Wave)] += item.ID
	}
	assert.Equal(t, map[string]string{"chosen": "c", "first": "f", "second": "eg", "third": "bd", "rest": "ah"}, got)
}

func TestLatecomersJoinAWaveThatTakesEverything(t *testing.T) {
	assert.Equal(t, 0, strategy.Config{}.LastWave())
	assert.Empty(t, strategy.Config{}.WaveName(0))
	assert.Equal(t, 0, strategy.Config{Waves: []strategy.Wave{{Name: "all"}}}.LastWave())
	assert.Equal(t, 1, strategy.Config{Waves: []strategy.Wave{{Name: "some", Size: strategy.Percent(100)}}}.LastWave())
}

func TestCheckpointKeepsItsStoredForm(t *testing.T) {
	const stored = `{"wave":1,"round":2,"approved":["a","b"],"passed":"2026-06-10T00:00:00Z","verified":true,"objection":"bad","verifierAccepted":true,"unprovenAccepted":true}`
	var c strategy.Checkpoint
	require.NoError(t, json.Unmarshal([]byte(stored), &c))
	data, err := json.Marshal(c)
	require.NoError(t, err)
	assert.Equal(t, stored, string(data))

	assert.True(t, c.Equal(c.Retry(0)), "a later wave has opened")
	assert.True(t, c.Equal(c.Approve("a").Accept(strategy.CauseUser)))
	assert.Equal(t, strategy.Checkpoint{Wave: 1, Round: 2, Approved: []string{"a", "b"}}, c.Retry(1))
}

func TestApproveSharesNothing(t *testing.T) {
	c := strategy.Checkpoint{Approved: append(make([]string, 0, 8), "m")}
	first, second := c.Approve("a"), c.Approve("z")
	assert.Equal(t, [][]string{{"m"}, {"a", "m"}, {"m", "z"}}, [][]string{c.Approved, first.Approved, second.Approved})
}
