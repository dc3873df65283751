//go:build e2e

package packaging

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// release runs the script of "make release" without the binaries, which would each take minutes.
func release(sh shell, dist string, env ...string) (stderr string, err error) {
	sh = sh.with("PLATFORMS=none", "DIST="+dist, "HELM="+sh.helm, "VERSION=v0.1.7", "IMAGE=registry.example.com/fitout").with(env...)
	_, stderr, err = sh.try(rig.Repository("scripts", "release.sh"))
	return stderr, err
}

// clusterctlConfig names local repositories only. clusterctl wants a core provider, so an empty one stands in.
func clusterctlConfig(t *testing.T, repositories string) string {
	core := filepath.Join(repositories, "cluster-api", "v1.14.2")
	write(t, filepath.Join(core, "core-components.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: capi-system}}")
	write(t, filepath.Join(core, "metadata.yaml"),
		"apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\nreleaseSeries: [{major: 1, minor: 14, contract: v1beta2}]")
	return write(t, filepath.Join(repositories, "clusterctl.yaml"), fmt.Sprintf(`
providers:
  - {name: cluster-api, type: CoreProvider, url: "%[1]s/cluster-api/v1.14.2/core-components.yaml"}
  - {name: fitout, type: AddonProvider, url: "%[1]s/addon-fitout/v0.1.7/addon-components.yaml"}
cert-manager: {url: "%[1]s/cert-manager/v1.0.0/cert-manager.yaml"}
`, repositories))
}

func TestClusterctlInstallsTheRelease(t *testing.T) {
	t.Parallel()
	g, ctx, repositories := NewWithT(t), t.Context(), t.TempDir()
	capi, err := tools.FindCAPI(ctx, t.Output())
	must(t, err)
	// clusterctl installs no cert-manager where these kinds are served.
	server := labtest.Start(t, lab.Options{Bare: true, CRDs: lab.ProviderCRDs("cert-manager.io/v1", "Issuer", "Certificate")}).Management
	sh := newShell(t, server)
	stderr, err := release(sh, filepath.Join(repositories, "addon-fitout"))
	g.Expect(err).To(Succeed(), stderr)

	sh.with("CLUSTERCTL_DISABLE_VERSIONCHECK=true", "GOPROXY=off", "FITOUT_REGISTRATION=standalone").run(capi.Clusterctl, "init",
		"--config", clusterctlConfig(t, repositories), "--core", "cluster-api:v1.14.2", "--bootstrap=-", "--control-plane=-",
		"--addon", "fitout:v0.1.7", "--target-namespace", "providers")

	var manager appsv1.Deployment
	must(t, server.Client.Get(ctx, client.ObjectKey{Namespace: "providers", Name: "fitout"}, &manager))
	g.Expect(manager.Spec.Template.Spec.Containers).To(ConsistOf(And(HaveField("Name", "manager"), HaveField("Image", "registry.example.com/fitout:v0.1.7"))))
	args := manager.Spec.Template.Spec.Containers[0].Args
	g.Expect(args[len(args)-4:]).To(HaveExactElements("--registration", "standalone", "--mirror", ""))
	var binding rbacv1.ClusterRoleBinding
	must(t, server.Client.Get(ctx, client.ObjectKey{Name: "fitout-manager"}, &binding))
	g.Expect(binding.Subjects).To(ConsistOf(HaveField("Namespace", "providers")))
	g.Expect(crdDifferences(ctx, t, server)).To(BeEmpty())
	expectGate(t, server)
	provider := rig.Object("clusterctl.cluster.x-k8s.io/v1alpha3", "Provider", "providers/addon-fitout")
	must(t, server.Client.Get(ctx, client.ObjectKeyFromObject(provider), provider))
	g.Expect(rig.Field(provider, "version")).To(Equal(`"v0.1.7"`))
}

func TestReleaseFiles(t *testing.T) {
	g, sh, dist := NewWithT(t), newShell(t, nil), t.TempDir()
	for _, mistake := range []string{"VERSION=0.1", "VERSION=v99.0.0", "IMAGE=fitout:latest"} {
		stderr, err := release(sh, dist, mistake)
		g.Expect(err).To(HaveOccurred(), mistake)
		g.Expect(stderr).To(HavePrefix("error: "))
		g.Expect(os.ReadDir(dist)).To(BeEmpty())
	}

	stderr, err := release(sh, dist)
	g.Expect(err).To(Succeed(), stderr)
	file := func(name string) string { return filepath.Join(dist, "v0.1.7", name) }
	for _, name := range []string{"addon-components.yaml", "metadata.yaml", "fitout-0.1.7.tgz"} {
		g.Expect(read(t, file("checksums.txt"))).To(ContainSubstring("%x  %s\n", sha256.Sum256([]byte(read(t, file(name)))), name))
	}
	g.Expect(sh.run(sh.helm, "template", "fitout", file("fitout-0.1.7.tgz"))).To(ContainSubstring(`image: "registry.example.com/fitout:v0.1.7"`))
	components, err := lab.Decode([]byte(read(t, file("addon-components.yaml"))))
	must(t, err)
	g.Expect(components).To(HaveEach(HaveField("GetLabels()", HaveKeyWithValue("cluster.x-k8s.io/provider", "addon-fitout"))))
}

// recordingGo stands in for go, and writes down how it was asked to build.
const recordingGo = `#!/bin/sh
[ "$1" = build ] || { echo linux/arm64; exit; }
line="CGO_ENABLED=$CGO_ENABLED GOOS=$GOOS GOARCH=$GOARCH"
while [ $# -gt 0 ]; do
  if [ "$1" = -o ]; then shift; else line="$line [$1]"; fi
  shift
done
echo "$line" >>"$BUILDS"
`

func TestTheImageIsBuiltAsAReleaseIs(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	must(t, os.Chmod(write(t, filepath.Join(dir, "go"), recordingGo), 0o700))
	builds := filepath.Join(dir, "builds")
	sh := newShell(t, nil).with("PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"), "BUILDS="+builds)
	stderr, err := release(sh, t.TempDir(), "PLATFORMS=linux/arm64")
	g.Expect(err).To(Succeed(), stderr)

	dockerfile := strings.ReplaceAll(read(t, rig.Repository("Dockerfile")), "\\\n", "")
	command := regexp.MustCompile(`(?m)^RUN (?:--\S+\s+)*(.*go build.*)$`).FindStringSubmatch(dockerfile)
	g.Expect(command).NotTo(BeNil(), "the Dockerfile has no go build")
	sh.with("TARGETOS=linux", "TARGETARCH=arm64", "VERSION=v0.1.7").run("sh", "-c", command[1])

	lines := strings.Split(strings.TrimSpace(read(t, builds)), "\n")
	g.Expect(lines).To(HaveExactElements(ContainSubstring("[-tags]"), Equal(lines[0])))
}
