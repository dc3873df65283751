package cluster_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const class = `apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: k}
spec:
  infrastructure: {templateRef: {apiVersion: test.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: t}}
  controlPlane: {templateRef: {apiVersion: test.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, name: t}}
  workers:
    machinePools:
      - class: big-pool
        bootstrap: {templateRef: {apiVersion: test.cluster.x-k8s.io/v1beta2, kind: RKE2ConfigTemplate, name: t}}
        infrastructure: {templateRef: {apiVersion: test.cluster.x-k8s.io/v1beta2, kind: AWSMachinePoolTemplate, name: t}}
  variables:
    - {name: regions, schema: {openAPIV3Schema: {type: array, items: {type: object, properties: {name: {default: first}}}}}}
    - {name: os, schema: {openAPIV3Schema: {default: ubuntu}}}
    - {name: absent, schema: {openAPIV3Schema: {properties: {a: {default: 1}}}}}
    - {name: net, schema: {openAPIV3Schema: {default: {tags: {x: {}}}, properties: {mtu: {default: 9000000}, tags: {additionalProperties: {properties: {keep: {default: true}}}}}}}}
  patches:
    - name: region
      definitions:
        - selector: {apiVersion: test.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, matchResources: {infrastructureCluster: true}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/region, valueFrom: {variable: "regions[0].name"}}
            - {op: add, path: /spec/template/spec/tags/-, valueFrom: {template: "{{ .builtin.cluster.name | upper }}"}}
            - {op: remove, path: /spec/template/spec/old}
    - name: own-cni
      enabledIf: '{{ semverCompare ">=1.34" .builtin.controlPlane.version }}'
      definitions:
        - selector: {apiVersion: test.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, matchResources: {controlPlane: true}}
          jsonPatches: [{op: add, path: /spec/template/spec/serverConfig/cni, value: none}]
    - name: os
      definitions:
        - selector: {apiVersion: test.cluster.x-k8s.io/v1beta2, kind: AWSMachinePoolTemplate, matchResources: {machinePoolClass: {names: ["*-pool"]}}}
          jsonPatches: [{op: add, path: /spec/template/spec/awsLaunchTemplate, valueFrom: {template: "imageLookupBaseOS: {{ .os }}"}}]
`

const classed = `apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c}
spec:
  topology:
    classRef: {name: k}
    version: v1.34.1
    variables: [{name: regions, value: [{}]}]
    workers:
      machinePools:
        - {class: big-pool, name: a}
        - {class: big-pool, name: b, variables: {overrides: [{name: os, value: flatcar}]}}
`

func templates() string {
	const empty = "spec: {template: {spec: {}}}"
	return strings.Join([]string{
		provider("AWSClusterTemplate", "t", "spec: {template: {spec: {old: 1, tags: [own]}}}"), provider("RKE2ControlPlaneTemplate", "t", empty),
		provider("RKE2ConfigTemplate", "t", empty), provider("AWSMachinePoolTemplate", "t", empty),
	}, "\n---\n")
}

func TestDeriveAppliesPatchesAndDefaults(t *testing.T) {
	view := derive(t, classed, class, templates())
	wantEqual(t, keys(view.Unknown)+keys(view.Unsure), "")
	wantFacts(t, view, "Region=first CNI= OS=mixed KubernetesMinor=1.34")
	wantEqual(t, view.Facts.NodePools[1:], []cluster.NodePool{{Name: "a", Kind: "MachinePool", OS: "ubuntu"}, {Name: "b", Kind: "MachinePool", OS: "flatcar"}})
	wantEqual(t, at(view, "InfraCluster.spec"), map[string]any{"region": "first", "tags": []any{"own", "C"}})
	wantEqual(t, at(view, "Variables"), map[string]any{
		"regions": []any{map[string]any{"name": "first"}}, "os": "ubuntu",
		"net": map[string]any{"mtu": int64(9000000), "tags": map[string]any{"x": map[string]any{"keep": true}}},
	})
	wantFacts(t, derive(t, strings.Replace(classed, "v1.34.1", "1.33.0", 1), class, templates()), "CNI=canal KubernetesMinor=1.33")
}

func TestPatchesSeeTheMetadataThatTheClassGives(t *testing.T) {
	given := strings.NewReplacer(
		"  controlPlane: {", "  controlPlane: {metadata: {labels: {cni: cilium}}, ",
		"      - class: big-pool\n", "      - class: big-pool\n        metadata: {annotations: {os: talos}}\n",
		"value: none", "valueFrom: {variable: builtin.controlPlane.metadata.labels.cni}",
		"{{ .os }}", "{{ .builtin.machinePool.metadata.annotations.os }}",
	).Replace(class)
	view := derive(t, strings.Replace(classed, "name: b,", "name: b, metadata: {annotations: {os: debian}},", 1), given, templates())
	wantFacts(t, view, "CNI=cilium")
	wantEqual(t, at(view, "ControlPlane.metadata.labels.cni"), "cilium")
	wantEqual(t, view.Facts.NodePools[1:], []cluster.NodePool{{Name: "a", Kind: "MachinePool", OS: "talos"}, {Name: "b", Kind: "MachinePool", OS: "debian"}})
}

func TestDerivePrefersObjectsInTheInput(t *testing.T) {
	withRef := classed + "  controlPlaneRef: " + ref("RKE2ControlPlane", "real")
	wantFacts(t, derive(t, withRef, class, templates(), provider("RKE2ControlPlane", "real", "status: {version: v1.33.0}")),
		"CNI=canal KubernetesMinor=1.33 Region=first")
	wantEqual(t, at(derive(t, withRef, class, templates()), "ControlPlane.metadata.name"), "real")
}

func TestDeriveSaysWhatItCannotKnow(t *testing.T) {
	view := derive(t, classed)
	wantText(t, view.Unknown["Facts.Infrastructure"], "ClusterClass default/k is not in the input")

	view = derive(t, classed, class)
	wantFacts(t, view, "Infrastructure=aws Distribution=rke2 Region=? CNI=? KubernetesMinor=1.34")
	wantText(t, view.Unknown["InfraCluster"], "AWSClusterTemplate default/t is not in the input")

	view = derive(t, strings.Replace(classed, "[{}]", "[]", 1), class, templates())
	wantFacts(t, view, "Region=? CNI=")
	wantText(t, view.Unknown["Facts.Region"], `patch "region"`, "regions[0].name")

	view = derive(t, strings.Replace(classed, "class: big-pool", "class: typo", 1), class, templates())
	wantFacts(t, view, "Region=first Ignition=?")

	view = derive(t, classed, strings.Replace(class, "| upper", `| env`, 1), templates())
	wantText(t, view.Unknown["Facts.Region"], `function "env" not defined`)

	view = derive(t, classed, "apiVersion: cluster.x-k8s.io/v1beta1\nkind: ClusterClass\nmetadata: {name: k}\nspec: {workers: {machineDeployments: [{class: a}]}}")
	wantText(t, view.Unknown["ControlPlane"], "ClusterClass default/k lacks")
}

func TestExternalPatchMakesContentUnsure(t *testing.T) {
	view := derive(t, classed, class+"    - {name: hook, external: {generatePatchesExtension: e}}", templates())
	wantEqual(t, keys(view.Unsure),
		"ControlPlane Facts.CCM Facts.CNI Facts.CNIIngressRules Facts.CloudProvider Facts.IdentitySecret Facts.Ignition Facts.IgnitionVersion Facts.KubeProxy Facts.MetricsServer Facts.NodeCIDRs Facts.NodeFiles Facts.NodePools Facts.OS Facts.Region InfraCluster")
	wantText(t, view.Unsure["Facts.Region"], `"hook"`)
	wantFacts(t, view, "Region=first")
}

func TestClustersOfOneIndexShareNothing(t *testing.T) {
	all := parse(t, classed, class, templates())
	c, index := clusterIn(t, all), cluster.NewIndex(all)
	first := cluster.Derive(c, index, nil)
	at(first, "ControlPlane.spec.serverConfig").(map[string]any)["cni"] = "changed"
	at(first, "Variables.net").(map[string]any)["mtu"] = "changed"
	other := c.DeepCopy()
	other.Name, other.Spec.Topology.Version = "other", "v1.35.0"
	wantEqual(t, at(cluster.Derive(other, index, nil), "InfraCluster.spec.tags"), []any{"own", "OTHER"})
	wantEqual(t, cluster.Derive(c, index, nil).Data, derive(t, classed, class, templates()).Data)
}

func realFiles(t testing.TB, names string) []string {
	t.Helper()
	variables := map[string]string{
		"CLUSTER_NAME": "c", "TOPOLOGY_NAMESPACE": "default", "CLUSTER_CLASS_NAME": "k", "AWS_REGION": "eu-west-2",
		"CONTROL_PLANE_MACHINE_COUNT": "3", "WORKER_MACHINE_COUNT": "2", "KUBERNETES_VERSION": "v1.34.1", "AWS_KUBERNETES_VERSION": "v1.34.1",
		"RKE2_KUBERNETES_VERSION": "v1.34.1+rke2r1", "AWS_EKS_KUBERNETES_VERSION": "v1.34.0", "AZURE_AKS_KUBERNETES_VERSION": "v1.34.0",
	}
	var texts []string
	for _, file := range clusterFiles(t) {
		if slices.Contains(strings.Fields(names), shortName(file)) {
			texts = append(texts, string(testdata.Template(t, "clusters/"+file, variables)))
		}
	}
	return texts
}

func clusterFiles(t testing.TB) []string {
	t.Helper()
	entries, err := os.ReadDir(testdata.Path(t, "clusters"))
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".yaml") {
			files = append(files, entry.Name())
		}
	}
	return files
}

func shortName(file string) string {
	_, name, _ := strings.Cut(strings.TrimSuffix(file, ".yaml"), "--")
	return name
}

func TestRealClusters(t *testing.T) {
	const awsKubeadm = "Infrastructure=aws Distribution=kubeadm Region=eu-west-2 Hosted=false CNI= CCM= PodCIDRs=[192.168.0.0/16] KubernetesMinor=1.34"
	cases := map[string]string{
		"aws-kubeadm-class aws-kubeadm-cluster":                 awsKubeadm + " Ignition=false OS=",
		"aws-kubeadm-class-v1beta1 aws-kubeadm-cluster-v1beta1": awsKubeadm,
		"flatcar-ignition":                                awsKubeadm + " Ignition=true IgnitionVersion=2.3 OS=flatcar",
		"machinepool":                                     awsKubeadm + " Ignition=false",
		"aws-rke2-class aws-rke2-cluster":                 "Infrastructure=aws Distribution=rke2 Region=eu-west-2 CNI=calico CCM= KubernetesMinor=1.34",
		"aws-eks-class aws-eks-cluster":                   "Infrastructure=aws Distribution=eks Region=eu-west-2 Hosted=true CNI=vpc-cni CCM=eks OS=amazonlinux",
		"azure-aks-class azure-aks-cluster":               "Infrastructure=azure Distribution=aks Region=germanywestcentral Hosted=true CNI=azure",
		"docker-kubeadm-class docker-kubeadm-cluster":     "Infrastructure=docker Distribution=kubeadm Region= ServiceCIDRs=[10.96.0.0/24]",
		"docker-rke2-class docker-rke2-cluster":           "Infrastructure=docker Distribution=rke2 CNI=canal KubernetesMinor=1.36",
		"vsphere-kubeadm-class vsphere-kubeadm-cluster":   "Infrastructure=vsphere Distribution=kubeadm CNI=",
		"capd-quick-start-class capd-machinepool-cluster": "Distribution=kubeadm Hosted=false CNI= ServiceCIDRs=[10.128.0.0/12]",
		"hosted-proxmox-cluster":                          "Infrastructure=proxmox Distribution=kamaji Hosted=true CNI= PodCIDRs=[] KubernetesMinor=1.34",
		"hosted-vsphere-class":                            "Infrastructure=vsphere Distribution=kamaji Hosted=true CNI=",
	}
	// For the class that comes without a Cluster.
	const spare = "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: spare}\nspec: {topology: {class: k, version: v1.34.1, workers: {machineDeployments: [{class: k, name: a}]}}}"
	var covered []string
	for names, want := range cases {
		covered = append(covered, strings.Fields(names)...)
		t.Run(names, func(t *testing.T) {
			view := derive(t, append(realFiles(t, names), spare)...)
			wantEqual(t, view.Unknown, map[string]string{})
			wantFacts(t, view, want)
			if !slices.ContainsFunc(view.Facts.NodePools, func(p cluster.NodePool) bool { return p.Kind != "ControlPlane" }) {
				t.Errorf("no workers in %v", view.Facts.NodePools)
			}
		})
	}
	for _, file := range clusterFiles(t) {
		if !slices.Contains(covered, shortName(file)) {
			t.Errorf("no case covers %s", file)
		}
	}
}

func BenchmarkDerive(b *testing.B) {
	for _, name := range []string{"aws-kubeadm", "vsphere-kubeadm"} {
		b.Run(name, func(b *testing.B) {
			all := parse(b, realFiles(b, name+"-class "+name+"-cluster")...)
			c, index := clusterIn(b, all), cluster.NewIndex(all)
			for i := 0; b.Loop(); i++ {
				c.Name = fmt.Sprint("c", i)
				cluster.Derive(c, index, nil)
			}
		})
	}
}
