package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/airgap"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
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

// usesOfBuiltins lists each built-in at each of its versions, with its default values, on a sample cluster that gets it.
func usesOfBuiltins(ctx context.Context, previewer *preview.Previewer, registry string) (uses []airgap.Use, errs []error) {
	tree, err := input.Read([]string{"-"}, strings.NewReader(bundles.Samples()))
	if err != nil {
		return nil, []error{err}
	}
	w, err := preview.FromTree(tree)
	if err != nil {
		return nil, []error{err}
	}
	for _, name := range bundles.Names() {
		addon, _, _ := bundles.Get(name)
		for _, row := range addon.Spec.Versions {
			set := &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}, Spec: v1alpha1.AddonSetSpec{
				Clusters: v1alpha1.ClusterSelection{Selector: &metav1.LabelSelector{}}, Addons: []v1alpha1.Entry{{Name: name, Version: row.Version}}, ImageRegistry: registry,
			}}
			w.Sets = []plan.Set{preview.Resolve(set, preview.LibraryOf(tree, set.Namespace), nil)}
			var d plan.Decision
			for _, c := range w.Clusters {
				if d = previewer.Cluster(ctx, w, c).Plan.Addons[0]; d.Action != plan.Skip {
					break
				}
			}
			if subject := name + " " + row.Version; d.Action == plan.Deliver {
				d.Target.Kubernetes = minorFor(row, d.Target.Kubernetes)
				uses = append(uses, airgap.Use{Subject: subject, Revision: d.Revision, Target: d.Target})
			} else {
				errs = append(errs, fmt.Errorf("%s: %s", subject, d.Message))
			}
		}
	}
	return uses, errs
}

// minorFor returns a Kubernetes minor that a version is listed for, because a chart may choose its images by that.
func minorFor(row v1alpha1.Version, sample string) string {
	if fits, _ := render.InRange(sample, row.Kubernetes); fits {
		return sample
	}
	for n := 99; n > 0; n-- {
		minor := fmt.Sprintf("1.%d", n)
		if fits, _ := render.InRange(minor, row.Kubernetes); fits {
			return minor
		}
	}
	return sample
}
