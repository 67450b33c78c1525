package pgtest

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// PgBouncer puts a PgBouncer in transaction mode before the database at url,
// until the test ends, and returns the URL that leads through it. Its few server
// connections take turns, so whatever a client leaves in a session goes wrong
// at once. It skips or fails as [URL] does.
func PgBouncer(t testing.TB, url string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			need(t, fmt.Errorf("PgBouncer is %w: install it (apt-get install pgbouncer)", ErrUnavailable))
		}
	}
	target, err := pgconn.ParseConfig(url)
	need(t, err)
	h, err := newHome()
	need(t, err)
	t.Cleanup(h.remove)
	port, err := freePort()
	need(t, err)

	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	database := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", quote(target.Host), target.Port, quote(target.Database), quote(target.User))
	if target.Password != "" {
		database += " password=" + quote(target.Password)
	}
	password := rand.Text()
	need(t, h.write("users", fmt.Sprintf("%q %q\n", "client", password)))
	need(t, h.write("pgbouncer.ini", fmt.Sprintf(`[databases]
pooled = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = plain
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`, database, port)))

	pooled := loopbackURL("client", password, port, "pooled")
	p, err := h.serve(t.Context(), pooled.String(), "KILL", program, "pgbouncer.ini")
	need(t, err)
	t.Cleanup(p.stop)
	return pooled.String()
}
