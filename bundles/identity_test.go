package bundles_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// privateCloud is one of the clouds whose built-ins take credentials from an identityRef.
type privateCloud struct {
	kind, spec, ccm, csi string
	// login returns the Secret's keys for a password, and other the valuesFrom that names the Secret other.
	login func(password string) map[string]string
	other string
	// readers are the workloads that hold the credentials, the cloud controller first.
	readers []string
}

// with returns a cluster of the cloud. With no spec, its infrastructure has the usual one.
func (p privateCloud) with(s shape, spec string) string {
	s.infra = p.kind
	return strings.Replace(s.String(), "region: eu-west-2, network: {}", cmp.Or(spec, p.spec), 1)
}

// both returns a set with the cloud's two built-ins, each with the same fields.
func (p privateCloud) both(fields string, more ...string) string {
	return set(fmt.Sprintf("[{name: %s, %s}, {name: %s, %[2]s}]", p.ccm, fields, p.csi), more...)
}

func unlabelledLogin(name string, keys map[string]string) string {
	text, _ := json.Marshal(keys)
	return fixture.Secret(name, strings.TrimSuffix(string(text[1:]), "}"))
}

func labelledLogin(name string, keys map[string]string) string {
	return fixture.Labelled(unlabelledLogin(name, keys))
}

func renderSecrets(t *testing.T, input string) rendered {
	t.Helper()
	return renderWith(t, input, "--show-secrets", "--mirror", testdata.Path(t, "platforms", "upstream"))
}

// renderConfig is quick, as it leaves out what would be downloaded.
func renderConfig(t *testing.T, input string) rendered {
	t.Helper()
	objects := rendered{}
	w, err := preview.FromTree(fixture.Tree(t, input))
	NewWithT(t).Expect(err).To(Succeed())
	for _, releases := range preview.New(engine.Local(), nil).Cluster(t.Context(), w, w.Clusters[0]).Releases {
		for _, release := range releases {
			for _, object := range release.Objects {
				u, err := object.Unstructured()
				NewWithT(t).Expect(err).To(Succeed())
				objects[object.Kind+"/"+object.Name] = u
			}
		}
	}
	return objects
}

// secretData returns the keys of a Secret, decoded.
func (r rendered) secretData(t *testing.T, name string) map[string]string {
	t.Helper()
	var data map[string][]byte
	NewWithT(t).Expect(json.Unmarshal([]byte(r.field(t, "Secret/"+name, "data")), &data)).To(Succeed())
	text := map[string]string{}
	for key, value := range data {
		text[key] = string(value)
	}
	return text
}

func eachPrivateCloud(t *testing.T, test func(t *testing.T, g Gomega, p privateCloud)) {
	for _, p := range []privateCloud{vSphere, openStack} {
		t.Run(p.kind, func(t *testing.T) {
			t.Parallel()
			test(t, NewWithT(t), p)
		})
	}
}

func TestWhichSecretAnIdentityReads(t *testing.T) {
	eachPrivateCloud(t, func(t *testing.T, g Gomega, p privateCloud) {
		clusterWide := strings.NewReplacer("kind: Secret", "kind: VSphereClusterIdentity", "type: Secret", "type: ClusterIdentity").Replace(p.spec)
		absent := strings.Replace(p.spec, "identityRef:", "somethingElse:", 1)
		const annotated = "facts.fitout.cluster.x-k8s.io/identity-secret: other"
		// The identityRef's Secret lacks the label, so reading any key of it is an error.
		secrets := unlabelledLogin("login", p.login("x")) + labelledLogin("other", p.login("x"))
		for name, c := range map[string]struct{ spec, annotations, entry, says string }{
			"the identityRef's":           {says: "kubectl label secret login"},
			"the entry's":                 {entry: "valuesFrom: " + p.other},
			"one in the set's namespace":  {entry: "valuesFrom: " + strings.ReplaceAll(p.other, "clusterSecret", "secret")},
			"an override's":               {entry: "overrides: [{clusterNames: [c], valuesFrom: " + p.other + "}]"},
			"another cluster's override":  {entry: "overrides: [{clusterNames: [d], valuesFrom: " + p.other + "}]", says: "kubectl label secret login"},
			"a cluster-wide identity":     {spec: clusterWide, says: "valuesFrom: " + strings.ReplaceAll(p.other, "other", "NAME")},
			"no identity":                 {spec: absent, says: "identity-secret=NAME"},
			"the entry's in its place":    {spec: clusterWide, entry: "valuesFrom: " + p.other},
			"an annotation in its place":  {spec: clusterWide, annotations: annotated},
			"an annotation over a Secret": {annotations: annotated},
		} {
			decisions := plan(t, p.with(shape{annotations: c.annotations}, c.spec)+p.both(c.entry)+secrets)
			for _, d := range []decision{decisions[p.ccm], decisions[p.csi]} {
				g.Expect(d.Action == "Deliver").To(Equal(c.says == ""), "%s: %+v", name, d)
				g.Expect(d.Reason).To(ContainSubstring(c.says), name)
			}
		}
	})
}

func TestARotationRestartsTheReadersAndShowsNothing(t *testing.T) {
	eachPrivateCloud(t, func(t *testing.T, g Gomega, p privateCloud) {
		mirror := testdata.Path(t, "platforms", "upstream")
		input := func(password string) string {
			return p.with(shape{}, "") + p.both("") + labelledLogin("login", p.login(password))
		}
		before, after := renderWith(t, input("first-password"), "--mirror", mirror), renderWith(t, input("second-password"), "--mirror", mirror)
		for _, reader := range p.readers {
			g.Expect(after.field(t, reader, "spec.template.metadata")).NotTo(Equal(before.field(t, reader, "spec.template.metadata")), reader)
			g.Expect(after.field(t, reader, "spec.template.spec")).To(And(Equal(before.field(t, reader, "spec.template.spec")), Not(ContainSubstring("***"))), reader)
		}
		shown := renderConfig(t, input("first-password"))
		for _, args := range [][]string{{"render"}, {"render", "--manifests"}} {
			out, stderr, code := run(input("first-password"), append(args, "--mirror", mirror)...)
			g.Expect(code).To(BeZero(), stderr)
			g.Expect(out.String() + stderr).NotTo(ContainSubstring("first-password"))
			for _, u := range shown {
				if u.GetKind() == "Secret" {
					for key, text := range shown.secretData(t, u.GetName()) {
						g.Expect(out.String()).NotTo(ContainSubstring(base64.StdEncoding.EncodeToString([]byte(text))), key)
					}
				}
			}
		}
	})
}

// The Secret is not in the input, so this also shows that stand-ins render.
func TestPrivateCloudsOnEveryMinor(t *testing.T) {
	eachPrivateCloud(t, func(t *testing.T, g Gomega, p privateCloud) {
		mirror := testdata.Path(t, "platforms", "upstream")
		for minor := 30; minor <= 36; minor++ {
			s := shape{minor: fmt.Sprint("1.", minor)}
			own := renderWith(t, p.with(s, "")+p.both("", "imageRegistry: registry.example.com/k8s"), "--mirror", mirror)
			ccm := own.pod(t, p.readers[0])
			g.Expect(ccm.Containers[0].Image).To(ContainSubstring(":v%s.", s.minor))
			g.Expect(ccm.HostNetwork).To(BeTrue())
			for _, value := range []string{"", "true"} {
				g.Expect(fits(ccm, newNode(controlPlane, value))).To(BeTrue(), s.minor)
				server := node(controlPlane, value, controlPlane+":NoSchedule", "CriticalAddonsOnly:NoExecute", "node-role.kubernetes.io/etcd:NoExecute")
				g.Expect(fits(own.pod(t, p.readers[1]), server)).To(BeTrue(), s.minor)
			}
			g.Expect(fits(ccm, newNode("pool", "workers"))).To(BeFalse(), s.minor)
			g.Expect(own.field(t, p.readers[1], "spec.replicas")).To(Equal("1"))
			for _, pod := range own.pods(t) {
				for _, container := range pod.Containers {
					g.Expect(container.Image).To(HavePrefix("registry.example.com/k8s/"), s.minor)
				}
			}

			s.controlPlane, s.cidrs = "K0smotronControlPlane", `[10.1.0.0/16, "fd00::/56"]`
			hosted := renderWith(t, p.with(s, "")+p.both(""), "--mirror", mirror)
			g.Expect(fits(hosted.pod(t, p.readers[0]), newNode("pool", "workers"))).To(BeTrue(), s.minor)
			g.Expect(fits(hosted.pod(t, p.readers[1]), node("pool", "workers"))).To(BeTrue(), s.minor)
			all, _ := json.Marshal(hosted)
			g.Expect(strings.Contains(string(all), "ENABLE_ALPHA_DUAL_STACK")).To(Equal(p.ccm == vSphere.ccm))
			g.Expect(string(all)).To(ContainSubstring("/var/lib/k0s/kubelet/plugins_registry"))
			g.Expect(string(all)).NotTo(MatchRegexp(`/var/lib/kubelet|"/usr|gcr\.io`), s.minor)
		}
	})
}

func TestWherePrivateCloudsSkip(t *testing.T) {
	eachPrivateCloud(t, func(t *testing.T, g Gomega, p privateCloud) {
		for cluster, reason := range map[string]string{
			shape{}.String(): "its infrastructure is aws",
			p.with(shape{controlPlane: "VCluster"}, ""): "its host's nodes",
		} {
			g.Expect(plan(t, cluster+p.both(""))).To(And(HaveLen(2), HaveEach(And(HaveField("Action", "Skip"), HaveField("Reason", ContainSubstring(reason))))))
		}
		rke2 := plan(t, p.with(shape{controlPlane: "RKE2ControlPlane"}, "")+p.both(""))
		g.Expect(rke2[p.ccm].Warnings).To(ConsistOf(ContainSubstring("RKE2's own cloud controller")))
	})
}

func TestPrivateCloudsWithoutKubeProxy(t *testing.T) {
	eachPrivateCloud(t, func(t *testing.T, g Gomega, p privateCloud) {
		r := renderSecrets(t, p.with(shape{annotations: `facts.fitout.cluster.x-k8s.io/direct-api: "api.example.com:7443"`}, "")+set("[{name: "+p.ccm+"}]"))
		g.Expect(r.pod(t, p.readers[0]).Containers[0].Env).To(ContainElements(
			corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: "api.example.com"}, corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: "7443"}))
	})
}
