//go:build unix

package scale_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

const crowd = 5000

// BenchmarkCrowdWaiting reports what 5,000 waiting orchestrations cost a second
// on PostgreSQL. The server's share of a core is known only on Linux.
func BenchmarkCrowdWaiting(b *testing.B) {
	address := pgtest.URL(b)
	store := teststore.Wrap(openPostgresAt(b, address))
	submitTenants(b, store, crowd)
	broker := newBroker(b, store, nil)
	defer start(b, broker.Manager)()
	awaitTenants(b, store)

	calls, policyCalls, ours, servers := store.Counts(), broker.policyCalls.Load(), processTime(b), serverTime(b, address)
	for b.Loop() {
		<-time.After(30 * time.Second)
	}
	used, seconds := store.Counts().Since(calls), b.Elapsed().Seconds()
	b.ReportMetric(float64(used.Reads+used.Commits)/seconds, "calls/s")
	b.ReportMetric(float64(broker.policyCalls.Load()-policyCalls)/seconds, "policies/s")
	b.ReportMetric((processTime(b)-ours).Seconds()/seconds, "cores")
	b.ReportMetric((serverTime(b, address)-servers).Seconds()/seconds, "server-cores")
}

// BenchmarkCrowdBusy is the rate of a busy rollout beside 5,000 waiting ones, over
// its rate alone. PostgreSQL is 10 ms away, behind pgx's default pool.
func BenchmarkCrowdBusy(b *testing.B) {
	for b.Loop() {
		var took [2]time.Duration
		for i, tenants := range []int{0, crowd} {
			address := pgtest.URL(b)
			near := openPostgresAt(b, address)
			submitTenants(b, near, tenants)
			far, longestGap := watchLeases(openPostgresAt(b, delayed(b, address, 10*time.Millisecond)))
			broker := newBroker(b, far, newFleet(10_000))
			stop := start(b, broker.Manager)
			if tenants > 0 {
				awaitTenants(b, near)
			}
			took[i] = broker.rollOut(b, "busy")
			require.Less(b, longestGap(""), term, "no lease was lost")
			stop()
		}
		b.ReportMetric(float64(took[0])/float64(took[1]), "ratio")
	}
}

func awaitTenants(b *testing.B, store storage.Store) {
	require.Eventually(b, func() bool {
		counts, err := store.Count(b.Context(), "orchestration\x1f")
		return err == nil && counts[string(orchestration.InProgress)] == crowd
	}, 10*time.Minute, time.Second)
	<-time.After(2 * time.Second) // for the last owners to say what they wait for
}

func processTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// serverTime sums the processor time of the server's processes that have the database open.
func serverTime(b *testing.B, address string) (total time.Duration) {
	conn, err := pgx.Connect(b.Context(), address)
	require.NoError(b, err)
	defer conn.Close(context.Background())
	rows, err := conn.Query(b.Context(), "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
	require.NoError(b, err)
	pids, err := pgx.CollectRows(rows, pgx.RowTo[int])
	require.NoError(b, err)
	for _, pid := range pids {
		if data, err := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", pid)); err == nil {
			nanoseconds, err := strconv.ParseInt(strings.Fields(string(data))[0], 10, 64)
			require.NoError(b, err)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}

// delayed returns the address of a proxy on the loopback interface, which holds each of the server's answers back.
func delayed(b *testing.B, address string, delay time.Duration) string {
	parsed, err := url.Parse(address)
	require.NoError(b, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	var copying sync.WaitGroup
	b.Cleanup(func() {
		listener.Close()
		copying.Wait()
	})
	serverAddress := parsed.Host
	copying.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", serverAddress)
			if err != nil {
				client.Close()
				continue
			}
			copying.Go(func() { copyLate(server, client, 0) })
			copying.Go(func() { copyLate(client, server, delay) })
		}
	})
	parsed.Host = listener.Addr().String()
	return parsed.String()
}

// copyLate writes all that it reads a delay after it was read, without slowing the flow.
func copyLate(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		<-time.After(time.Until(p.due))
		_, _ = to.Write(p.data) // The reader finds out that the connection has gone.
	}
}
