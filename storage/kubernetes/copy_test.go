package kubernetes_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

func TestTheCommandCopiesAStoreOutAndIn(t *testing.T) {
	from, to, dir := newSite(t), newSite(t), t.TempDir()
	for source, program := range map[string]string{"../..": "./cmd/drydock", ".": "./cmd/drydock-kubernetes"} {
		output, err := exec.CommandContext(t.Context(), "go", "build", "-C", source, "-o", dir, program).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	config, kubeconfig := from.cluster.config("controller"), filepath.Join(dir, "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"test": {Server: config.Host, CertificateAuthority: config.CAFile}},
		AuthInfos:      map[string]*api.AuthInfo{"test": {Token: config.BearerToken}},
		Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, kubeconfig))
	drydockCopy := func(wantStatus int, from, to string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "drydock"), "copy", from, to)
		cmd.Env = append(os.Environ(), "PATH="+dir, "KUBECONFIG="+kubeconfig)
		output, _ := cmd.CombinedOutput()
		require.Equal(t, wantStatus, cmd.ProcessState.ExitCode(), "%s", output)
		return string(output)
	}
	url := func(s *site) string { return "kubernetes://" + namespace + "/" + s.options.Name }
	file := filepath.Join(dir, "drydock.db")

	assert.Contains(t, drydockCopy(2, url(from), file), "no such store")
	_, err := newManager(t, from.open(), 1000).Run(t.Context(), rollout("moved", 64))
	require.NoError(t, err)
	assert.Contains(t, drydockCopy(0, url(from), file), "Copied and checked")
	drydockCopy(0, file, url(to))
	assert.Equal(t, from.list(from.open()), to.list(to.open()))
	assert.Contains(t, drydockCopy(2, file, url(to)), "not empty")
}
