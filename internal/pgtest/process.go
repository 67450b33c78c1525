package pgtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// home is a temporary folder and the account that runs programs in it.
//
// Cleaning up rests on pipes, which close however a process ends: a shell
// removes the folder once this process and every program run here have let go
// of one, and each server is stopped when this process lets go of another.
type home struct {
	dir     string
	account account
	inUse   *os.File
	sweeper *exec.Cmd
}

func newHome() (*home, error) {
	account, err := serverAccount()
	if err != nil {
		return nil, err
	}
	h := &home{account: account}
	if h.dir, err = os.MkdirTemp("", "drydock-pgtest-"); err != nil {
		return nil, err
	}
	h.sweeper = h.command("sh", "-c", `read _; cd /; rm -rf "$0"`, h.dir)
	if err = account.own(h.dir); err == nil {
		h.inUse, err = startOnPipe(h.sweeper)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(h.dir))
	}
	return h, nil
}

func (h *home) remove() {
	if h.inUse.Close() == nil {
		_ = h.sweeper.Wait() // at worst a temporary folder stays
	}
}

func (h *home) write(name, content string) error {
	path := filepath.Join(h.dir, name)
	return errors.Join(os.WriteFile(path, []byte(content), 0o600), h.account.own(path))
}

func (h *home) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.SysProcAttr = h.dir, h.account.attributes()
	if h.inUse != nil {
		cmd.ExtraFiles = []*os.File{h.inUse}
	}
	return cmd
}

func (h *home) run(args ...string) error {
	if output, err := h.command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, output)
	}
	return nil
}

// supervise runs its arguments until they end, and sends them the signal in $0
// when its input closes.
const supervise = `exec 4<&0 >log 2>&1
"$@" & server=$!
(read _ <&4; kill -s "$0" $server) & watcher=$!
wait $server
kill $watcher
wait`

// process is a running server.
type process struct {
	lifeline *os.File
	ended    chan struct{}
}

// serve starts a server that the signal stops, and waits until url answers.
func (h *home) serve(ctx context.Context, url, signal string, args ...string) (*process, error) {
	cmd := h.command(append([]string{"sh", "-c", supervise, signal}, args...)...)
	lifeline, err := startOnPipe(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{lifeline: lifeline, ended: make(chan struct{})}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	go func() {
		_ = cmd.Wait() // the log says more than the status
		cancel()
		close(p.ended)
	}()
	for {
		if err = execute(ctx, url, "SELECT 1"); err == nil {
			return p, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			p.stop()
			log, _ := os.ReadFile(filepath.Join(h.dir, "log"))
			return nil, fmt.Errorf("%s did not start: %w\n%s", args[0], err, log)
		}
	}
}

func (p *process) stop() {
	p.lifeline.Close()
	<-p.ended
}

// startOnPipe starts cmd and returns the other end of its input.
func startOnPipe(cmd *exec.Cmd) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	cmd.Stdin = r
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// freePort picks from below the ports that systems hand out by themselves, so
// that nothing is given this one while its server is down.
func freePort() (port int, err error) {
	for range 20 {
		port = 20_000 + rand.IntN(12_000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}
