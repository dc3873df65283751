package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

func (d *demo) report(ctx context.Context, e *example) error {
	records := make([]v1alpha1.ClusterAddons, len(e.clusters))
	for i, c := range e.clusters {
		if err := d.lab.Management.Client.Get(ctx, client.ObjectKeyFromObject(c), &records[i]); err != nil {
			return fmt.Errorf("read the ClusterAddons of %s: %w", keyOf(c), err)
		}
	}
	fmt.Fprintln(d.out, "\nOn the management cluster:")
	if err := printAddons(d.out, records); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "\nOn the API server of %s:\n", keyOf(&records[0]))
	if err := d.printObjects(ctx, &records[0]); err != nil {
		return err
	}
	fmt.Fprintln(d.out)
	for _, other := range e.clusters[1:] {
		fmt.Fprintf(d.out, "%s waits, like a cluster that is still being provisioned: the demo gives it no API server.\n", keyOf(other))
	}
	for _, omitted := range e.leftOut {
		fmt.Fprintf(d.out, "Left out %s: %s\n", omitted.addon, omitted.why)
	}
	if len(e.leftOut) > 0 {
		fmt.Fprintln(d.out, "To include them, give a folder that has their charts and manifests: make demo MIRROR=dir")
	}
	fmt.Fprintln(d.out, "Real: etcd, the API servers, Fleet, its agent and fitout. No image ran.")
	fmt.Fprintln(d.out, "Simulated: the kubelet, the cloud, Cluster API's controllers and Calico's operator.")
	return nil
}

func newTable(out io.Writer, heading string) *tabwriter.Writer {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  "+heading)
	return table
}

func printAddons(out io.Writer, records []v1alpha1.ClusterAddons) error {
	table := newTable(out, "CLUSTER\tADD-ON\tVERSION\tSTATE\tDELIVERED AS")
	for i := range records {
		for _, addon := range records[i].Status.Addons {
			var kinds []string
			for _, step := range addon.Steps {
				if kind, _, written := strings.Cut(step.Object, "/"); written {
					kinds = append(kinds, kind)
				}
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n",
				keyOf(&records[i]), addon.Name, cmp.Or(addon.Version, "-"), stateOf(addon), cmp.Or(strings.Join(kinds, ", "), "-"))
		}
	}
	return table.Flush()
}

// printObjects reads every object that was delivered. It names the workloads and counts the rest.
func (d *demo) printObjects(ctx context.Context, record *v1alpha1.ClusterAddons) error {
	table := newTable(d.out, "ADD-ON\tOBJECT\tIMAGE")
	for _, addon := range record.Spec.Addons {
		name, crds, others := addon.Name, 0, 0
		for _, ref := range inventory.Of(addon.Releases...) {
			object := &unstructured.Unstructured{}
			object.SetAPIVersion(ref.APIVersion)
			object.SetKind(ref.Kind)
			if err := d.workload.Client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
				return fmt.Errorf("read %s of %s from the workload cluster: %w", ref.Describe(), addon.Name, err)
			}
			switch {
			case ref.IsWorkload():
				fmt.Fprintf(table, "  %s\t%s\t%s\n", name, ref.Describe(), firstImage(object))
				name = ""
			case ref.IsCRD():
				crds++
			default:
				others++
			}
		}
		rest := fmt.Sprintf("and %d more", crds+others)
		if crds > 0 {
			rest += fmt.Sprintf(", %d of them CRDs", crds)
		}
		fmt.Fprintf(table, "  %s\t%s\t\n", name, rest)
	}
	return table.Flush()
}

// firstImage leaves out a digest, for its length.
func firstImage(workload *unstructured.Unstructured) string {
	containers, _, _ := unstructured.NestedSlice(workload.Object, "spec", "template", "spec", "containers")
	if len(containers) == 0 {
		return "-"
	}
	container, _ := containers[0].(map[string]any)
	image, _, _ := unstructured.NestedString(container, "image")
	image, _, _ = strings.Cut(image, "@")
	return image
}
