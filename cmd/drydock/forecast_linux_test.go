package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkForecast runs the whole command as a process, from a CSV file to
// JSON, with waves and limits. Every runtime has a label of its own, so that
// none can share its labels with another.
func BenchmarkForecast(b *testing.B) {
	rollout := filepath.Join(b.TempDir(), "rollout.yaml")
	require.NoError(b, os.WriteFile(rollout, []byte(`
targets: {include: [{all: true}]}
parallel: 2%
limits: {region: 5%, rack: 2}
estimate: 45m
waves:
  - {name: canary, select: {labels: {plan: trial}}, size: 1%, soak: 24h}
  - {name: early, size: 20%, promoteAt: 90%, soak: 48h}
  - {name: everyone, approval: true}
`), 0o600))
	sizes := []int{100_000, 1_000_000}
	fleets := []string{writeLargeFleet(b, sizes[0]), writeLargeFleet(b, sizes[1])}
	var took, cpu [2]time.Duration
	var peakKiB [2]int64
	for b.Loop() {
		for i, fleet := range fleets {
			cmd := program(b, "forecast", rollout, "--fleet", fleet, "--policy", "../../examples/rollout/policy.yaml",
				"--at", "2027-01-04T09:00:00Z", "--json")
			cmd.Stderr = os.Stderr
			began := time.Now()
			require.NoError(b, cmd.Run())
			took[i] += time.Since(began)
			cpu[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			peakKiB[i] = max(peakKiB[i], int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // It is an int32 on 32-bit systems.
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(took[1])/float64(took[0]), "time-ratio")
	b.ReportMetric(float64(cpu[1])/float64(cpu[0]), "cpu-ratio") // steadier on a busy machine
	for i, n := range sizes {
		b.ReportMetric(took[i].Seconds()/float64(b.N), fmt.Sprintf("s@%d", n))
		b.ReportMetric(float64(peakKiB[i])*1024/float64(n), fmt.Sprintf("peak-B/runtime@%d", n))
	}
}

func writeLargeFleet(b *testing.B, n int) string {
	f, err := os.Create(filepath.Join(b.TempDir(), "fleet.csv"))
	require.NoError(b, err)
	w := bufio.NewWriter(f)
	regions := []string{"eu-central", "eu-west", "us-east", "us-west", "sa-east", "ap-south", "ap-northeast"}
	plans := []string{"trial", "standard", "standard", "standard", "premium"}
	fmt.Fprintln(w, "id,name,region,plan,rack")
	for i := range n {
		// The IDs are out of order, as an export's are.
		fmt.Fprintf(w, "db-%07d,Tenant %d,%s,%s,rack-%d\n", int64(i)*7919%int64(n), i, regions[i/40%len(regions)], plans[i%len(plans)], i/40)
	}
	require.NoError(b, w.Flush())
	require.NoError(b, f.Close())
	return f.Name()
}
