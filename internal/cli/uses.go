package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/airgap"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// needs is what "images" and "mirror" work on: the add-ons whose images, charts and manifests must be copied into an air gap.
type needs struct {
	in   files
	uses []airgap.Use
	errs []error
	// failed says that an error has been printed.
	failed bool
}

// needs plans the input's clusters or, with no input, the built-ins. It downloads nothing.
func (f *fileFlags) needs(cmd *cobra.Command, e engine.Engine, registry string) (n needs, err error) {
	previewer := preview.New(e, nil)
	if len(f.paths) == 0 && f.cluster == "" {
		n.uses, n.errs = usesOfBuiltins(cmd.Context(), previewer, registry)
		return n, nil
	}
	if n.in, err = f.read(cmd); err != nil {
		return n, err
	}
	n.in.world.UseEngine(cmd.Context(), e)
	n.failed = n.in.reportSets(cmd)
	n.uses, n.errs = usesOfClusters(cmd.Context(), previewer, n.in.world, n.in.clusters)
	warnOfStandIns(cmd, n.in.world)
	return n, nil
}

// warnOfStandIns comes after the clusters are planned: only their templates know the names of their own Secrets.
func warnOfStandIns(cmd *cobra.Command, w *preview.World) {
	for _, warning := range w.StandInWarnings() {
		warnf(cmd, "%s", warning)
	}
}

// finish prints the errors and gives the exit code.
func (n needs) finish(cmd *cobra.Command, more []error) error {
	errs := slices.Concat(n.errs, more)
	for _, err := range errs {
		errorf(cmd, "%v", err)
	}
	return findingsIf(n.failed || len(errs) > 0)
}

// usesOfClusters lists what the clusters get, each target once, and the add-ons that have an error.
func usesOfClusters(ctx context.Context, previewer *preview.Previewer, w *preview.World, clusters []*clusterv1.Cluster) (uses []airgap.Use, errs []error) {
	seen := map[string]bool{}
	var failures findings
	for result := range previewer.Each(ctx, w, clusters) {
		for _, d := range result.Plan.Addons {
			subject := fmt.Sprintf("Cluster %s: %s", preview.Key(result.View.Cluster), d.Name)
			switch {
			case d.Action == plan.Error:
				failures.add(preview.Key(result.View.Cluster).String(), d.Name+": "+d.Message)
			case d.Action == plan.Deliver && d.Revision != nil:
				use := airgap.Use{Subject: subject, Revision: d.Revision, Target: d.Target, Cluster: result.ForCharts(d.Revision)}
				if id := revision.TargetID(d.Target) + use.Cluster.Key(); !seen[id] {
					seen[id], uses = true, append(uses, use)
				}
			}
		}
	}
	return uses, seq.Map(failures.lines(), errors.New)
}

// usesOfBuiltins lists each built-in at each of its versions, with its default values, on a cluster that gets them all.
func usesOfBuiltins(ctx context.Context, previewer *preview.Previewer, registry string) (uses []airgap.Use, errs []error) {
	c := sampleCluster()
	view := cluster.Derive(c, cluster.NewIndex(nil), nil)
	library := preview.LibraryOf(&input.Tree{}, c.Namespace)
	for _, name := range bundles.Names() {
		addon, _, _ := bundles.Get(name)
		for _, row := range addon.Spec.Versions {
			set := &v1alpha1.AddonSet{ObjectMeta: c.ObjectMeta}
			set.Spec = v1alpha1.AddonSetSpec{Addons: []v1alpha1.Entry{{Name: name, Version: row.Version}}, ImageRegistry: registry}
			w := &preview.World{Sets: []plan.Set{preview.Resolve(set, library, nil)}, Describe: func(*clusterv1.Cluster) cluster.View { return view }}
			subject, d := name+" "+row.Version, previewer.Cluster(ctx, w, c).Plan.Addons[0]
			if d.Action == plan.Deliver {
				uses = append(uses, airgap.Use{Subject: subject, Revision: d.Revision, Target: d.Target})
			} else {
				errs = append(errs, fmt.Errorf("%s: %s", subject, d.Message))
			}
		}
	}
	return uses, errs
}

// sampleCluster has facts on which no built-in skips.
func sampleCluster() *clusterv1.Cluster {
	c := &clusterv1.Cluster{}
	c.Namespace, c.Name, c.Annotations = "default", "sample", map[string]string{}
	for fact, value := range map[string]string{
		"KubernetesMinor": "1.34", "PodCIDRs": "10.0.0.0/16", "Infrastructure": "aws", "Region": "us-east-1", "CNI": "none", "CCM": "none",
	} {
		c.Annotations[cluster.AnnotationFor(fact)] = value
	}
	return c
}
