package kubernetes_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientset "k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// namespace holds the stores of all tests, which differ by name.
const namespace = "drydock"

var errNotInstalled = errors.New("needs kube-apiserver and etcd on PATH or in KUBEBUILDER_ASSETS: install conda-forge's kubernetes-server and etcd")

// A cluster is a real API server and etcd on loopback. It is started by hand,
// since envtest would put controller-runtime into our users' module graph.
type cluster struct {
	dir, address    string
	etcd, apiServer *exec.Cmd
	admin           *clientset.Clientset
}

var (
	shared      cluster
	startShared = sync.OnceValue(shared.start)
)

func TestMain(m *testing.M) {
	if name := os.Getenv(writerVariable); name != "" {
		runWriter(name)
		return
	}
	defer shared.stop()
	m.Run()
}

func needCluster(t testing.TB) *cluster {
	t.Helper()
	err := startShared()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	return &shared
}

// config has no rate limit. The user "controller" has the manual's Role, and no more.
func (c *cluster) config(user string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + c.address,
		BearerToken:     user + "-token",
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(c.dir, "apiserver.crt")},
		QPS:             -1,
	}
}

func (c *cluster) start() error {
	// Without KUBEBUILDER_ASSETS these are bare names, which are looked for on PATH.
	apiServer, apiErr := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-apiserver"))
	etcd, etcdErr := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "etcd"))
	if apiErr != nil || etcdErr != nil {
		return errNotInstalled
	}
	var err error
	if c.dir, err = os.MkdirTemp("", "drydock-cluster"); err != nil {
		return err
	}
	if err := c.writeCredentials(); err != nil {
		return err
	}
	addresses, err := freeAddresses(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL := "http://"+addresses[0], "http://"+addresses[1]
	c.address = addresses[2]
	_, port, _ := net.SplitHostPort(c.address)

	c.etcd, err = c.run(etcd, "--data-dir=etcd", "--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL, "--listen-peer-urls="+peerURL)
	if err != nil {
		return err
	}
	err = c.startAPIServer(apiServer, "--etcd-servers="+etcdURL, "--cert-dir=.",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--authorization-mode=RBAC", "--token-auth-file=tokens.csv", "--service-account-issuer=test",
		"--service-account-key-file=account.key", "--service-account-signing-key-file=account.key")
	if err != nil {
		return err
	}
	return c.grantTheManualsRole()
}

func (c *cluster) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	const tokens = "admin-token,admin,1,system:masters\ncontroller-token,controller,2\nstranger-token,stranger,3\n"
	return errors.Join(err,
		os.WriteFile(filepath.Join(c.dir, "account.key"), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600),
		os.WriteFile(filepath.Join(c.dir, "tokens.csv"), []byte(tokens), 0o600))
}

func freeAddresses(n int) ([]string, error) {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// run starts a server in the cluster's folder.
func (c *cluster) run(path string, args ...string) (*exec.Cmd, error) {
	log, err := os.Create(filepath.Join(c.dir, filepath.Base(path)+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(path, args...)
	cmd.Dir = c.dir
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return cmd, nil
}

func (c *cluster) startAPIServer(path string, args ...string) (err error) {
	if c.apiServer, err = c.run(path, args...); err != nil {
		return err
	}
	err = await(func(ctx context.Context) (err error) {
		if c.admin == nil { // It needs the certificate, which the server writes.
			if c.admin, err = clientset.NewForConfig(c.config("admin")); err != nil {
				return err
			}
		}
		return c.admin.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "kube-apiserver.log"))
		return fmt.Errorf("the API server is not ready: %w\n%s", err, log)
	}
	return nil
}

// crashAPIServer kills the API server, and starts it again.
func (c *cluster) crashAPIServer() error {
	kill(c.apiServer)
	return c.startAPIServer(c.apiServer.Path, c.apiServer.Args[1:]...)
}

func (c *cluster) grantTheManualsRole() error {
	manual, err := os.ReadFile("../../docs/kubernetes.md")
	if err != nil {
		return err
	}
	var role rbacv1.Role
	if err := yaml.UnmarshalStrict(regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindSubmatch(manual)[1], &role); err != nil {
		return err
	}
	ctx := context.Background()
	_, namespaceErr := c.admin.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	_, roleErr := c.admin.RbacV1().Roles(namespace).Create(ctx, &role, metav1.CreateOptions{})
	_, bindingErr := c.admin.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: "controller"}},
	}, metav1.CreateOptions{})
	controller, clientErr := clientset.NewForConfig(c.config("controller"))
	if err := errors.Join(namespaceErr, roleErr, bindingErr, clientErr); err != nil {
		return err
	}
	return await(func(ctx context.Context) error {
		_, err := controller.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{})
		return err
	})
}

// await repeats a request until it succeeds, or else returns its last error.
func await(request func(context.Context) error) error {
	var last error
	_ = wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		last = request(ctx)
		return last == nil, nil
	})
	return last
}

func (c *cluster) stop() {
	kill(c.apiServer)
	kill(c.etcd)
	_ = os.RemoveAll(c.dir)
}

func kill(cmd *exec.Cmd) {
	if cmd != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}
