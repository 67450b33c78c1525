package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// startReplica starts a controller as deploy/controller.yaml does, but on
// loopback, and waits for its probes. It returns the address of its metrics.
func (s *scene) startReplica() string {
	var deployment appsv1.Deployment
	require.NoError(s, admin.Get(s.Context(), client.ObjectKey{Namespace: home, Name: "fleet-upgrade"}, &deployment))
	container := deployment.Spec.Template.Spec.Containers[0]
	metrics, probes := s.freeAddress(), s.freeAddress()
	s.start(append(container.Args, "-metrics", metrics, "-probes", probes)...)
	s.eventually(func(t *assert.CollectT) {
		fetch(t, probes+container.LivenessProbe.HTTPGet.Path)
		fetch(t, probes+container.ReadinessProbe.HTTPGet.Path)
	})
	return metrics
}

func (s *scene) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s, err)
	defer listener.Close()
	return listener.Addr().String()
}

func fetch(t require.TestingT, url string) string {
	response, err := http.Get("http://" + url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func (s *scene) awaitDriver(controller *exec.Cmd) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		driver := s.get(t).Status.Driver
		require.NotNil(t, driver)
		assert.Regexp(t, fmt.Sprintf("/%d$", controller.Process.Pid), driver.Name)
		assert.True(t, driver.Alive)
	})
}

func TestTheOtherReplicaFinishesWhenTheLeaderIsKilled(t *testing.T) {
	s := newEmptyScene(t, "replicas")
	s.setPolicy(open)
	s.addShops("abcd")
	s.startReplica()
	s.submit(`"parallel": 2`)
	s.awaitUpdated("ab")
	standby := s.startReplica()
	s.ready("a")
	s.awaitUpdated("abc")
	metrics := fetch(t, standby+"/metrics")
	assert.Contains(t, metrics, "drydock_store_up 1")
	assert.Contains(t, metrics, `leader_election_master_status{name="fleet-upgrade"} 0`)
	s.awaitDriver(s.controllers[0])

	s.killOldest()
	s.ready("bc")
	s.awaitUpdated("abcd")
	s.awaitDriver(s.controllers[0])
	s.ready("d")
	s.await("Succeeded=True Succeeded")
	s.awaitCounts(counts{"succeeded": 4})
	assert.Nil(t, s.get(t).Status.Driver)
	files, err := os.ReadDir(s.dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}
