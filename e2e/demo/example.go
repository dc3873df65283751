package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

const exampleFolder = "examples/aws-kubeadm"

// example is what the demo applies.
type example struct {
	// objects are in the order in which to create them, and include set and clusters.
	objects []client.Object
	set     *v1alpha1.AddonSet
	// clusters has first the one that gets an API server.
	clusters []*clusterv1.Cluster
	leftOut  []omission
	// files has the class and its templates.
	files cluster.Reader
}

type omission struct{ addon, why string }

func providerCRDs() []*lab.CRD {
	return slices.Concat(
		lab.ProviderCRDs("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster", "AWSClusterTemplate", "AWSMachineTemplate"),
		lab.ProviderCRDs("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", "KubeadmControlPlaneTemplate"),
		lab.ProviderCRDs("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfigTemplate"))
}

// prepareExample reads the example, and swaps the add-ons that cannot be had for the demo's own chart.
func (d *demo) prepareExample(ctx context.Context, chartRepo string) (*example, error) {
	tree, err := input.Read([]string{d.path(exampleFolder), d.path("examples", "demo", "addon.yaml")}, nil)
	if err != nil {
		return nil, err
	}
	e, err := exampleOf(tree)
	if err != nil {
		return nil, err
	}
	d.say("Fetching the add-ons' charts and manifests from %s", cmp.Or(d.mirror, "their upstream repositories"))
	if err := d.leaveOutUnavailable(ctx, e); err != nil || len(e.leftOut) == 0 {
		return e, err
	}
	for i := range tree.Addons {
		own := &tree.Addons[i]
		for _, step := range own.Spec.Steps {
			if step.Helm != nil {
				step.Helm.Repo = chartRepo
			}
		}
		d.say("Adding %s, the small chart in examples/demo", own.Name)
		e.set.Spec.Addons = append(e.set.Spec.Addons, v1alpha1.Entry{Name: own.Name})
		e.objects = slices.Insert(e.objects, len(tree.Namespaces), client.Object(own))
	}
	return e, nil
}

func exampleOf(tree *input.Tree) (*example, error) {
	if len(tree.Sets) != 1 {
		return nil, fmt.Errorf("%s has %d AddonSets; the demo needs one", exampleFolder, len(tree.Sets))
	}
	e := &example{set: &tree.Sets[0], files: cluster.NewIndex(tree.Others)}
	for i := range tree.Namespaces {
		e.objects = append(e.objects, &tree.Namespaces[i])
	}
	for _, object := range tree.Others {
		if object.GetKind() != clusterv1.ClusterKind {
			e.objects = append(e.objects, object.DeepCopy())
			continue
		}
		c := &clusterv1.Cluster{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, c); err != nil {
			return nil, fmt.Errorf("read Cluster %s: %w", object.GetName(), err)
		}
		e.objects, e.clusters = append(e.objects, e.withParts(c)...), append(e.clusters, c)
	}
	if len(e.clusters) == 0 {
		return nil, fmt.Errorf("%s has no Cluster; the demo needs one", exampleFolder)
	}
	e.objects = append(e.objects, e.set)
	return e, nil
}

// withParts returns a Cluster's provider objects, and then the Cluster.
func (e *example) withParts(c *clusterv1.Cluster) []client.Object {
	view := cluster.Derive(c, e.files, nil)
	return []client.Object{instantiate(view.Data["InfraCluster"], &c.Spec.InfrastructureRef), instantiate(view.Data["ControlPlane"], &c.Spec.ControlPlaneRef), c}
}

// instantiate stands in for Cluster API's topology controller, which would take minutes more to build:
// it returns an object that was derived from the class, and points the Cluster's reference at it.
func instantiate(derived any, ref *clusterv1.ContractVersionedObjectReference) client.Object {
	fields, _ := derived.(map[string]any) // an empty object is refused when it is created
	object := &unstructured.Unstructured{Object: fields}
	*ref = clusterv1.ContractVersionedObjectReference{APIGroup: object.GroupVersionKind().Group, Kind: object.GetKind(), Name: object.GetName()}
	return object
}

func (d *demo) leaveOutUnavailable(ctx context.Context, e *example) error {
	entries := e.set.Spec.Addons
	obstacles := make([]string, len(entries))
	var group errgroup.Group
	for i, entry := range entries {
		group.Go(func() (err error) {
			obstacles[i], err = d.obstacle(ctx, keyOf(e.clusters[0]), entry.Name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	e.set.Spec.Addons = nil
	for i, entry := range entries {
		if obstacles[i] == "" {
			e.set.Spec.Addons = append(e.set.Spec.Addons, entry)
			continue
		}
		d.say("Leaving out %s: %s", entry.Name, obstacles[i])
		e.leftOut = append(e.leftOut, omission{entry.Name, obstacles[i]})
	}
	return nil
}

func keyOf(object client.Object) string { return client.ObjectKeyFromObject(object).String() }
