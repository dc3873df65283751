package lab

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

// CAAPHCRDs reads the CRDs of the CAAPH in a folder, which has its manager and its config folder.
func CAAPHCRDs(dir string) ([]*CRD, error) {
	return readCRDs(os.DirFS(filepath.Join(dir, "config", "crd", "bases")), "*.yaml")
}

// StartCAAPH runs that CAAPH's manager, with its webhooks. Its CRDs must be installed.
func (l *Lab) StartCAAPH(ctx context.Context, dir string) (*process.Process, error) {
	webhooks, err := l.newWebhookServer("caaph")
	if err != nil {
		return nil, err
	}
	kubeconfig, err := l.Management.kubeconfigFor(CAPIUser)
	if err != nil {
		return nil, err
	}
	manager, err := l.runComponent("caaph", filepath.Join(dir, "manager"), []string{
		"--webhook-port=" + strconv.Itoa(webhooks.port), "--webhook-cert-dir=" + webhooks.certDir,
		"--health-addr=0", "--diagnostics-address=0", "--insecure-diagnostics",
	}, []string{"KUBECONFIG=" + kubeconfig})
	if err != nil {
		return nil, err
	}
	return manager, l.installAdmissionWebhooks(ctx, "caaph", filepath.Join(dir, "config"), webhooks)
}
