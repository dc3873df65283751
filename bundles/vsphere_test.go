package bundles_test

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fitout-dev/fitout/internal/test/testdata"
)

var vSphere = privateCloud{
	kind: "VSphereCluster", ccm: "vsphere-ccm", csi: "vsphere-csi",
	spec: `server: vc.example.com, thumbprint: "AA:BB", identityRef: {kind: Secret, name: login}`,
	login: func(password string) map[string]string {
		return map[string]string{"username": `corp\k8s`, "password": password}
	},
	other:   "[{clusterSecret: other, key: username, path: credentials.username}, {clusterSecret: other, key: password, path: credentials.password}]",
	readers: []string{"DaemonSet/vsphere-cpi", "Deployment/vsphere-csi-controller"},
}

// vSphereConfigs returns what the cloud provider and the CSI driver read.
func vSphereConfigs(t *testing.T, r rendered) (cpi, csi string) {
	t.Helper()
	var data map[string]string
	NewWithT(t).Expect(json.Unmarshal([]byte(r.field(t, "ConfigMap/cloud-config", "data")), &data)).To(Succeed())
	return data["vsphere.conf"], r.secretData(t, "vsphere-config-secret")["csi-vsphere.conf"]
}

func TestVSpherePasswordsArriveIntact(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	for password, ini := range map[string]string{
		`a"b\c; #{{ .x }} ${y} <é>\`: `"a\"b\\c; #{{ .x }} ${y} <é>\\"`,
		" 0123\n":                    `" 0123\n"`,
	} {
		r := renderSecrets(t, vSphere.with(shape{}, "")+vSphere.both("")+labelledLogin("login", vSphere.login(password)))
		want := map[string]string{"vc.example.com.username": `corp\k8s`, "vc.example.com.password": password}
		if strings.HasSuffix(password, "\n") {
			want["server_0"], want["username_0"], want["password_0"] = "vc.example.com", `corp\k8s`, password
		}
		g.Expect(r.secretData(t, "vsphere-cloud-secret")).To(Equal(want))
		_, csi := vSphereConfigs(t, r)
		g.Expect(csi).To(ContainSubstring("[VirtualCenter \"vc.example.com\"]\npassword = " + ini + "\nport = \"443\"\n" + `user = "corp\\k8s"` + "\n"))
	}
	for password, says := range map[string]string{"": "credentials.password is empty", "hunter22\r\n": "carriage return"} {
		_, stderr, code := run(vSphere.with(shape{}, "")+vSphere.both("")+labelledLogin("login", vSphere.login(password)), "render", "--mirror", testdata.Path(t, "platforms", "upstream"))
		g.Expect(code).To(Equal(1))
		g.Expect(stderr).To(And(ContainSubstring(says), Not(ContainSubstring("hunter22"))))
	}
}

func TestVSphereFollowsTheCluster(t *testing.T) {
	t.Parallel()
	const ref = ", identityRef: {kind: Secret, name: login}"
	long := strings.Repeat("n", 60)
	for name, c := range map[string]struct {
		shape
		spec, entry, name string
		cpi, csi, not     []string
	}{
		"a thumbprint":  {cpi: []string{"thumbprint: AA:BB"}, csi: []string{`thumbprint = "AA:BB"`, `cluster-id = "default/c"`}, not: []string{"insecureFlag", `flag = "true"`}},
		"none":          {spec: "server: vc" + ref, cpi: []string{"insecureFlag: true"}, csi: []string{`insecure-flag = "true"`}, not: []string{"thumbprint"}},
		"a public CA":   {spec: "server: vc" + ref, entry: "values: {vcenter: {insecure: false}}", not: []string{"insecureFlag", `flag = "true"`}},
		"a URL":         {spec: `server: "https://vc:8443/sdk"` + ref, cpi: []string{"port: 8443", "server: vc\n"}, csi: []string{`"vc"]`, `port = "8443"`}},
		"IPv6":          {spec: `server: "fd00::1"` + ref, cpi: []string{"port: 443", "server: fd00::1"}, csi: []string{`"fd00::1"]`}},
		"dual stack":    {shape: shape{cidrs: `["fd00::/56", 10.1.0.0/16]`}, cpi: []string{"- ipv6\n  - ipv4"}},
		"datacenters":   {shape: shape{annotations: `facts.fitout.cluster.x-k8s.io/datacenters: "a 1,b"`}, cpi: []string{"- a 1\n    - b"}, csi: []string{`datacenters = "a 1,b"`}},
		"a long name":   {name: long, csi: []string{`cluster-id = "default/` + long[:39] + "-"}},
		"an adoption":   {entry: "adopt: true", not: []string{"cluster-id"}},
		"more settings": {entry: "values: {cloudConfig: {Labels: {zone: z}}}", cpi: []string{"zone: z"}, csi: []string{"[Labels]\nzone = \"z\""}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := vSphere.with(c.shape, c.spec)
			if c.name != "" {
				cluster = strings.Replace(cluster, "{name: c,", "{name: "+c.name+",", 1)
			}
			r, g := renderConfig(t, cluster+vSphere.both(c.entry)), NewWithT(t)
			cpi, csi := vSphereConfigs(t, r)
			for text, parts := range map[string][]string{cpi: c.cpi, csi: c.csi} {
				for _, part := range parts {
					g.Expect(text).To(ContainSubstring(part))
				}
			}
			for _, part := range c.not {
				g.Expect(cpi + csi).NotTo(ContainSubstring(part))
			}
			g.Expect(csi).NotTo(MatchRegexp(`cluster-id = ".{65,}"`))
			g.Expect(r.secretData(t, "vsphere-cloud-secret")).NotTo(HaveKey(ContainSubstring(":")))
			g.Expect(len(plan(t, cluster+vSphere.both(c.entry))["vsphere-ccm"].Warnings) > 0).To(Equal(strings.Contains(cpi, "insecureFlag")))
		})
	}
}

func TestVSphereSkipsWhereOtherDriversRun(t *testing.T) {
	for cluster, reason := range map[string]string{
		strings.ReplaceAll(vSphere.with(shape{}, "a: b"), "infrastructure.cluster", "vmware.infrastructure.cluster"):          "Supervisor",
		vSphere.with(shape{controlPlane: "RKE2ControlPlane", spec: "serverConfig: {cloudProviderName: rancher-vsphere}"}, ""): "rke2 installs its own",
	} {
		NewWithT(t).Expect(plan(t, cluster+vSphere.both(""))).To(And(HaveLen(2), HaveEach(And(HaveField("Action", "Skip"), HaveField("Reason", ContainSubstring(reason))))))
	}
}

func objectsIn(t *testing.T, text string) (all []*unstructured.Unstructured) {
	t.Helper()
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		u := &unstructured.Unstructured{}
		if err := decoder.Decode(&u.Object); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		} else if u.Object != nil {
			all = append(all, u)
		}
	}
}

func TestVSphereHasTheObjectsOfTheProvidersResourceSet(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	template := string(testdata.Template(t, "platforms/clusters/kubernetes-sigs-cluster-api-provider-vsphere--ignition.yaml", map[string]string{
		"NAMESPACE": "default", "KUBERNETES_VERSION": "v1.34.1", "CONTROL_PLANE_MACHINE_COUNT": "1", "WORKER_MACHINE_COUNT": "1", "VSPHERE_DATACENTER": "dc1",
	}))
	r := renderSecrets(t, template+vSphere.both("adopt: true, valuesFrom: "+vSphere.other))
	cpi, csi := vSphereConfigs(t, r)
	g.Expect([]string{cpi, csi}).To(HaveEach(ContainSubstring("dc1")))
	var leftOver []string
	for _, source := range objectsIn(t, template) {
		plain, _, _ := unstructured.NestedString(source.Object, "data", "data")
		secret, _, _ := unstructured.NestedString(source.Object, "stringData", "data")
		for _, old := range objectsIn(t, plain+secret) {
			key := old.GetKind() + "/" + old.GetName()
			if r[key] == nil {
				leftOver = append(leftOver, key)
				continue
			}
			g.Expect(r[key].GetNamespace()).To(Equal(old.GetNamespace()), key)
			for _, immutable := range []string{"spec.selector", "roleRef", "spec.attachRequired"} {
				g.Expect(r.field(t, key, immutable)).To(Equal(rendered{key: old}.field(t, key, immutable)), key)
			}
		}
	}
	g.Expect(leftOver).To(ConsistOf("Namespace/vmware-system-csi", "Secret/cloud-provider-vsphere-credentials"))
}
