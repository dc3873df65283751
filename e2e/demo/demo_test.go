//go:build e2e

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/fitout-dev/fitout/e2e/lab"
)

func TestDemoWithoutUpstreamArtefacts(t *testing.T) {
	g := NewWithT(t)
	o := options{fitout: os.Getenv("FITOUT_BINARY"), mirror: t.TempDir(), keep: true}
	if o.fitout == "" {
		o.fitout = filepath.Join(t.TempDir(), "fitout")
		output, err := exec.CommandContext(t.Context(), "go", "build", "-o", o.fitout, "../..").CombinedOutput()
		g.Expect(err).To(Succeed(), string(output))
	}
	g.Expect(os.WriteFile(filepath.Join(o.mirror, "tigera-operator-v3.31.7.tgz"), []byte("cut short"), 0o644)).To(Succeed())
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	out, ended := gbytes.NewBuffer(), make(chan error, 1)
	go func() { ended <- run(ctx, o, out, t.Output()) }()
	g.Eventually(out, "10m", "100ms").Should(gbytes.Say("The lab stays up"))
	g.Eventually(out).Should(gbytes.Say(`in trouble:\n.*\n`))
	address := regexp.MustCompile(`http://\S+`).Find(out.Contents())
	g.Eventually(func() ([]byte, error) { return lab.Fetch(ctx, string(address)) }, "2m", "500ms").Should(And(
		MatchRegexp(`logs: apply failed</b> on\s+<a href="/clusters/`+troubled), ContainSubstring("<b>ingress</b> in capi-classes/platform")))
	interrupt()
	g.Expect(<-ended).To(Succeed())
	for _, line := range []string{
		`prod/eu-1 +aws-ccm +v1.34.3 +Ready +Bundle`,
		`prod/eu-1 +hello +\S+ +Ready +Helm(App|Op)`,
		`prod/us-1 +aws-ccm +v1.33.4 +Waiting`,
		`DaemonSet kube-system/aws-cloud-controller-manager +\S+:v1.34.3`,
		`Deployment hello/hello`,
		`Left out calico: .*tigera-operator`, `Left out aws-ebs-csi: .*aws-ebs-csi-driver`, `Left out olm: .*crds.yaml`,
	} {
		g.Expect(out.Contents()).To(MatchRegexp(line))
	}
	g.Expect(os.ReadDir(temporary)).To(BeEmpty())
	g.Expect(os.ReadDir(o.mirror)).To(HaveLen(1))
}
