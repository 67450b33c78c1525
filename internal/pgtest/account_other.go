//go:build !unix

package pgtest

import (
	"fmt"
	"syscall"
)

type account struct{}

func serverAccount() (account, error) {
	return account{}, fmt.Errorf("a private server is %w on this system: set DRYDOCK_TEST_POSTGRES to a server's URL", ErrUnavailable)
}

func (account) own(string) error { return nil }

func (account) attributes() *syscall.SysProcAttr { return nil }
