//go:build e2e

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDemoWithoutUpstreamArtefacts(t *testing.T) {
	g := NewWithT(t)
	o := options{fitout: os.Getenv("FITOUT_BINARY"), mirror: t.TempDir()}
	if o.fitout == "" {
		o.fitout = filepath.Join(t.TempDir(), "fitout")
		output, err := exec.CommandContext(t.Context(), "go", "build", "-o", o.fitout, "../..").CombinedOutput()
		g.Expect(err).To(Succeed(), string(output))
	}
	g.Expect(os.WriteFile(filepath.Join(o.mirror, "tigera-operator-v3.31.7.tgz"), []byte("cut short"), 0o644)).To(Succeed())
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)

	var out strings.Builder
	g.Expect(run(t.Context(), o, &out, t.Output())).To(Succeed())
	for _, line := range []string{
		`prod/eu-1 +aws-ccm +v1.34.3 +Ready +Bundle`,
		`prod/eu-1 +hello +\S+ +Ready +Helm(App|Op)`,
		`prod/us-1 +aws-ccm +v1.33.4 +Waiting`,
		`DaemonSet kube-system/aws-cloud-controller-manager +\S+:v1.34.3`,
		`Deployment hello/hello`,
		`Left out calico: .*tigera-operator`, `Left out aws-ebs-csi: .*aws-ebs-csi-driver`, `Left out olm: .*crds.yaml`,
	} {
		g.Expect(out.String()).To(MatchRegexp(line))
	}
	g.Expect(os.ReadDir(temporary)).To(BeEmpty())
	g.Expect(os.ReadDir(o.mirror)).To(HaveLen(1))
}
