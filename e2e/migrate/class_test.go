//go:build e2e

package migrate

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

// echoClass has patches that write down the metadata which they see.
const echoClass = `
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, metadata: {name: t}, spec: {template: {metadata: {labels: {a: template}}, spec: {region: r}}}}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: t}, spec: {template: {spec: {a: b}}}}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachinePoolTemplate, metadata: {name: t}, spec: {template: {spec: {a: b}}}}
---
{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, metadata: {name: t}, spec: {template: {spec: {a: b}}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlaneTemplate
metadata: {name: t}
spec: {template: {metadata: {labels: {a: template, b: template}}, spec: {machineTemplate: {metadata: {labels: {b: machine, d: machine}}}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: echo}
spec:
  infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: t}}
  controlPlane:
    metadata: &metadata {labels: {b: class, c: class}, annotations: {b: class, c: class}}
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, name: t}
    machineInfrastructure: &machine {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: t}}
  workers:
    machineDeployments:
      - class: given
        metadata: *metadata
        bootstrap: &bootstrap {templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: t}}
        infrastructure: *machine
      - {class: bare, bootstrap: *bootstrap, infrastructure: *machine}
    machinePools:
      - class: given
        metadata: *metadata
        bootstrap: *bootstrap
        infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachinePoolTemplate, name: t}}
  patches:
    - name: echo
      definitions:
        - selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, matchResources: {infrastructureCluster: true}}
          jsonPatches: [{op: add, path: /spec/template/spec/saw, valueFrom: {template: "{{ toJson .builtin.cluster.metadata }}"}}]
        - selector: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, matchResources: {controlPlane: true}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/saw, valueFrom: {template: "{{ toJson .builtin.controlPlane.metadata }}"}}
            - {op: add, path: /spec/template/metadata/labels/c, value: patch}
        # A pool's objects show only through its facts, and this one is passed on as it is.
        - selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, matchResources: {machineDeploymentClass: {names: ["*"]}}}
          jsonPatches: [{op: add, path: /spec/template/spec/ignition, valueFrom: {template: "version: {{ toJson .builtin.machineDeployment.metadata | quote }}"}}]
        - selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachinePoolTemplate, matchResources: {machinePoolClass: {names: ["*"]}}}
          jsonPatches: [{op: add, path: /spec/template/spec/ignition, valueFrom: {template: "version: {{ toJson .builtin.machinePool.metadata | quote }}"}}]
`

const echoCluster = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: c, labels: {a: cluster}, annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}}
spec:
  topology:
    classRef: {name: echo}
    version: v1.34.1
    controlPlane: {metadata: {labels: {c: cluster}, annotations: {c: cluster}}}
    workers:
      machineDeployments:
        - {class: given, name: a, metadata: &metadata {labels: {c: cluster}, annotations: {c: cluster, topology.cluster.x-k8s.io/defer-upgrade: ""}}}
        - {class: bare, name: b}
      machinePools: [{class: given, name: p, metadata: *metadata}]
`

// sameAsTopologyController is here because this lab runs Cluster API's manager.
func sameAsTopologyController(w *world) {
	const namespace = "classes"
	crds := append(lab.ProviderCRDs("infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachinePool", "AWSMachinePoolTemplate"),
		lab.ProviderCRDs("controlplane.cluster.x-k8s.io/v1beta2", "RKE2ControlPlane", "RKE2ControlPlaneTemplate")...)
	for _, crd := range crds {
		delete(crd.Labels, "cluster.x-k8s.io/v1beta1") // of two contracts for one version, Cluster API picks one at random
	}
	w.Must(w.Management.InstallCRDs(w.T.Context(), crds...))
	w.Apply(namespace, echoClass)
	w.Apply(namespace, echoCluster)
	files := w.Decode(echoCluster + "---" + echoClass)
	for _, object := range files {
		object.SetNamespace(namespace)
	}
	c, err := cluster.Decode(files[0])
	w.Must(err)
	offline := cluster.Derive(c, cluster.NewIndex(files), nil)
	if len(offline.Unknown) > 0 || len(offline.Facts.NodePools) != 4 {
		w.T.Fatalf("offline: %v, %v", offline.Unknown, offline.Facts.NodePools)
	}

	var live cluster.View
	w.Eventually("the topology controller's objects", func(context.Context) error {
		var objects []*unstructured.Unstructured
		for group, kinds := range map[string]string{
			"": "ClusterClass MachineDeployment MachinePool", "controlplane.": "RKE2ControlPlane",
			"infrastructure.": "AWSCluster AWSMachineTemplate AWSMachinePool", "bootstrap.": "KubeadmConfig KubeadmConfigTemplate",
		} {
			for kind := range strings.FieldsSeq(kinds) {
				for _, object := range w.List(w.Management, group+clusterv1.GroupVersion.String(), kind) {
					objects = append(objects, &object)
				}
			}
		}
		stored := w.Get(w.Management, clusterv1.GroupVersion.String(), "Cluster", namespace+"/c")
		c, err := cluster.Decode(stored)
		if err != nil {
			return err
		}
		live = cluster.Describe(c, cluster.NewIndex(objects))
		if len(live.Unknown) > 0 || len(live.Facts.NodePools) < len(offline.Facts.NodePools) {
			return fmt.Errorf("%v; the Cluster has %s", live.Unknown, rig.Field(stored, "status.conditions"))
		}
		return nil
	})
	if diff := cmp.Diff(withoutNames(live), withoutNames(offline)); diff != "" {
		w.T.Errorf("(-live +offline):\n%s", diff)
	}
}

// withoutNames is what templates see of a cluster's provider objects, less the names that Cluster API generates.
func withoutNames(view cluster.View) []any {
	for _, path := range []string{"ControlPlane.metadata", "InfraCluster.metadata", "ControlPlane.spec.machineTemplate.spec.infrastructureRef"} {
		unstructured.RemoveNestedField(view.Data, strings.Split(path+".name", ".")...)
	}
	return []any{view.Data["ControlPlane"], view.Data["InfraCluster"], view.Data["Facts"]}
}
