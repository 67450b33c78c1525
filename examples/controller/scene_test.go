package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/kubernetes"
)

// controllerVariable makes the test binary act as the controller.
const controllerVariable = "DRYDOCK_TEST_CONTROLLER"

const (
	oldImage = "example.com/shop:1"
	newImage = "example.com/shop:2"
	open     = "default: always"
)

// One API server serves all tests. They share its policy, so they take turns.
var (
	env = &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDDirectoryPaths:        []string{"deploy/crd.yaml"},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: 2 * time.Minute,
	}
	admin      client.Client
	kubeconfig []byte // of the service account, so that deploy/rbac.yaml is tested too

	errNotInstalled = errors.New("needs kube-apiserver and etcd on PATH or in KUBEBUILDER_ASSETS: install conda-forge's kubernetes-server and etcd")

	startCluster = sync.OnceValue(func() error {
		// Without KUBEBUILDER_ASSETS these are bare names, which are looked for on PATH.
		apiServer, apiErr := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-apiserver"))
		etcd, etcdErr := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "etcd"))
		if apiErr != nil || etcdErr != nil {
			return errNotInstalled
		}
		env.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
		env.ControlPlane.GetAPIServer().Path = apiServer
		env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
		config, err := env.Start()
		if err != nil {
			return err
		}
		if admin, err = client.New(config, client.Options{Scheme: newScheme()}); err != nil {
			return err
		}
		user, err := env.AddUser(envtest.User{Name: "system:serviceaccount:drydock:fleet-upgrade"}, nil)
		if err != nil {
			return err
		}
		if kubeconfig, err = user.KubeConfig(); err != nil {
			return err
		}
		return errors.Join(create("deploy/rbac.yaml"), create("deploy/controller.yaml"))
	})
)

func TestMain(m *testing.M) {
	if os.Getenv(controllerVariable) != "" {
		main()
		return
	}
	ctrl.SetLogger(logr.Discard())
	m.Run()
	if env.ControlPlane.Etcd != nil {
		if err := env.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// create is "kubectl create -f".
func create(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := admin.Create(context.Background(), &object, client.FieldValidation("Strict")); err != nil {
			return err
		}
	}
}

// A scene is a controller's processes, their store, and one FleetUpgrade with its
// namespaces. No pod runs on envtest, so the test says when a Deployment is ready.
type scene struct {
	*testing.T
	name, kubeconfig string
	// dir is the controllers' working directory.
	dir         string
	controllers []*exec.Cmd
}

// newScene has one controller running.
func newScene(t *testing.T, name string) *scene {
	t.Helper()
	s := newEmptyScene(t, name)
	s.start()
	return s
}

func newEmptyScene(t *testing.T, name string) *scene {
	t.Helper()
	err := startCluster()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	s := &scene{T: t, name: name, dir: t.TempDir(), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	require.NoError(t, os.WriteFile(s.kubeconfig, kubeconfig, 0o600))
	t.Cleanup(func() {
		s.kill()
		s.forceDeleteAll()
		s.deleteStore()
		assert.NoError(t, client.IgnoreNotFound(admin.Delete(context.Background(), policyMap(""))))
	})
	return s
}

func (s *scene) start(flags ...string) {
	self, err := os.Executable()
	require.NoError(s, err)
	s.startProgram(self, flags...)
}

func (s *scene) startProgram(path string, flags ...string) {
	controller := exec.Command(path, append(flags, "-kubeconfig", s.kubeconfig, "-poll", "100ms", "-lease", "2s")...)
	controller.Dir = s.dir
	controller.Env = append(os.Environ(), controllerVariable+"=1")
	controller.Stderr = s.Output()
	require.NoError(s, controller.Start())
	s.controllers = append(s.controllers, controller)
}

// kill kills all controllers, none of which may have ended by itself.
func (s *scene) kill() {
	for len(s.controllers) > 0 {
		s.killOldest()
	}
}

func (s *scene) killOldest() {
	assert.NoError(s, s.controllers[0].Process.Kill())
	assert.Error(s, s.controllers[0].Wait())
	s.controllers = s.controllers[1:]
}

// forceDeleteAll deletes the resources without waiting for their finalizers.
func (s *scene) forceDeleteAll() {
	ctx := context.Background()
	var list FleetUpgradeList
	require.NoError(s, admin.List(ctx, &list))
	for _, u := range list.Items {
		assert.NoError(s, admin.Delete(ctx, &u))
		assert.NoError(s, client.IgnoreNotFound(admin.Patch(ctx, &u, mergePatch(`{"metadata": {"finalizers": null}}`))))
	}
}

func (s *scene) deleteStore() {
	assert.NoError(s, admin.DeleteAllOf(context.Background(), &corev1.Secret{}, client.InNamespace(home)))
}

// stored returns the IDs of the orchestrations in the cluster's store.
func (s *scene) stored(t require.TestingT) (ids []string) {
	store, err := kubernetes.Open(s.Context(), env.Config, kubernetes.Options{Namespace: home, MustExist: true})
	require.NoError(t, err)
	m, err := orchestration.New(orchestration.Config{Store: store})
	require.NoError(t, err)
	page, err := m.List(s.Context(), orchestration.Query{})
	require.NoError(t, err)
	for _, o := range page.Items {
		ids = append(ids, o.ID)
	}
	return ids
}

func policyMap(policy string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: policyKey.Namespace, Name: policyKey.Name},
		Data:       map[string]string{"maintenancePolicy": policy},
	}
}

func (s *scene) setPolicy(policy string) {
	s.Helper()
	require.NoError(s, client.IgnoreAlreadyExists(admin.Create(s.Context(), policyMap(policy))))
	require.NoError(s, admin.Update(s.Context(), policyMap(policy)))
}

// addShops makes a namespace with a Deployment for each letter.
func (s *scene) addShops(letters string) {
	s.Helper()
	for _, letter := range letters {
		require.NoError(s, admin.Create(s.Context(), s.namespace(letter)))
		app := map[string]string{"app": "shop"}
		d := s.shop(letter)
		d.Spec.Selector = &metav1.LabelSelector{MatchLabels: app}
		d.Spec.Template.Labels = app
		d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "proxy", Image: "example.com/proxy:1"}, {Name: "server", Image: oldImage}}
		require.NoError(s, admin.Create(s.Context(), d))
		s.ready(string(letter))
	}
}

func (s *scene) namespace(letter rune) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.shop(letter).Namespace, Labels: map[string]string{"scene": s.name}}}
}

func (s *scene) shop(letter rune) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: s.name + "-" + string(letter), Name: "shop"}}
}

// ready reports, as Kubernetes would, that these shops' pods have rolled.
func (s *scene) ready(letters string, conditions ...appsv1.DeploymentCondition) {
	s.Helper()
	for _, letter := range letters {
		d := s.shop(letter)
		require.NoError(s, admin.Get(s.Context(), client.ObjectKeyFromObject(d), d))
		d.Status = appsv1.DeploymentStatus{
			ObservedGeneration: d.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1, Conditions: conditions,
		}
		require.NoError(s, admin.Status().Update(s.Context(), d))
	}
}

// upgrade is the scene's resource. The rollout's keys are JSON, without braces or targets.
func (s *scene) upgrade(keys string) *FleetUpgrade {
	u := &FleetUpgrade{ObjectMeta: metav1.ObjectMeta{Name: s.name}, Spec: FleetUpgradeSpec{Deployment: "shop", Container: "server", Image: newImage}}
	u.Spec.Rollout.Raw = fmt.Appendf(nil, `{"targets": {"include": [{"labels": {"scene": %q}}]}, %s}`, s.name, keys)
	return u
}

func (s *scene) submit(keys string) {
	s.Helper()
	require.NoError(s, admin.Create(s.Context(), s.upgrade(keys)))
}

// edit merges JSON into the spec.
func (s *scene) edit(spec string) {
	s.Helper()
	require.NoError(s, admin.Patch(s.Context(), s.get(s), mergePatch(`{"spec": `+spec+`}`)))
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

func (s *scene) eventually(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, time.Minute, 20*time.Millisecond)
}

func (s *scene) get(t require.TestingT) *FleetUpgrade {
	u := new(FleetUpgrade)
	require.NoError(t, admin.Get(s.Context(), client.ObjectKey{Name: s.name}, u))
	return u
}

// await waits for a condition of the present spec, given like "Valid=False Invalid".
func (s *scene) await(want string) (message string) {
	s.Helper()
	kind, _, _ := strings.Cut(want, "=")
	s.eventually(func(t *assert.CollectT) {
		u := s.get(t)
		c := meta.FindStatusCondition(u.Status.Conditions, kind)
		require.NotNil(t, c)
		require.Equal(t, u.Generation, c.ObservedGeneration)
		require.Equal(t, want, fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason), c.Message)
		message = c.Message
	})
	return message
}

// awaitUpdated waits until exactly these shops have the new image.
func (s *scene) awaitUpdated(letters string) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		var list appsv1.DeploymentList
		require.NoError(t, admin.List(s.Context(), &list))
		var updated string
		for _, d := range list.Items {
			if letter, ours := strings.CutPrefix(d.Namespace, s.name+"-"); ours && d.Spec.Template.Spec.Containers[1].Image == newImage {
				updated += letter
			}
		}
		assert.Equal(t, letters, updated)
	})
}

type counts = map[orchestration.State]int

func (s *scene) awaitCounts(want counts) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) { assert.Equal(t, want, s.get(t).Status.Counts) })
}
