package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

type renderCommand struct {
	from                   fileFlags
	sources                sourceFlags
	addon, helmKind        string
	manifests, showSecrets bool
	share                  bool

	builder *fleet.Builder
	// documents remembers objects as YAML: most are the same on every cluster.
	documents *memo.Cache[[]byte]
}

func addHelmKind(cmd *cobra.Command, kind *string, usage string) {
	addChoice(cmd, kind, "helm-kind", "", usage, string(fleet.KindHelmOp), string(fleet.KindHelmApp), string(fleet.KindBundle))
}

func newRender() *cobra.Command {
	r := &renderCommand{helmKind: string(fleet.KindHelmOp), builder: fleet.NewBuilder(), documents: memo.New[[]byte](1024)}
	cmd := &cobra.Command{
		Use:   "render -f PATH",
		Short: "Print the Fleet objects, or the objects that land on each cluster",
		Long: `Print the Fleet objects that the manager would write, as for standalone registration. With --manifests,
print the objects that land on each cluster: CRDs included, Helm hooks left out.

Exit code: 0; 1 if an add-on has an error (the others are still printed); 2 if the input is unreadable or invalid.`,
		Example: `  fitout render -f clusters/
  fitout render -f clusters/ --cluster prod/eu-1 --addon calico --manifests
  fitout render -f clusters/ --mirror ./mirror --helm-kind Bundle`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd) },
	}
	r.from.add(cmd)
	r.sources.add(cmd.Flags())
	addHelmKind(cmd, &r.helmKind, "what a chart becomes; HelmApp also renders with Helm 3, as Fleet 0.12 does")
	cmd.Flags().StringVar(&r.addon, "addon", "", "only this add-on")
	cmd.Flags().BoolVar(&r.manifests, "manifests", false, "print the objects that land on the cluster")
	cmd.Flags().BoolVar(&r.share, "share-fleet-objects", false, "print the objects of a manager with this flag")
	cmd.Flags().BoolVar(&r.showSecrets, "show-secrets", false, "with --manifests, do not mask what came from a Secret")
	return cmd
}

// rendered is one cluster's output.
type rendered struct {
	cluster          string
	text             []byte
	errors, warnings []string
	// shares are printed last, when all clusters are known.
	shares []*fleet.Share
}

func (r *renderCommand) run(cmd *cobra.Command) error {
	in, err := r.from.read(cmd)
	if err == nil {
		err = in.checkAddon(r.addon)
	}
	if err != nil {
		return err
	}
	sources, err := r.sources.open()
	if err != nil {
		return err
	}
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	in.world.UseEngine(cmd.Context(), sandbox)
	previewer := preview.New(sandbox, sources)
	previewer.Only, previewer.Helm = r.addon, fleet.HelmFor(fleet.Kind(r.helmKind))
	failed := r.addon == "" && in.reportSets(cmd)
	var warnings, errs findings
	var shares []*fleet.Share
	for output := range preview.Ahead(in.clusters, func(c *clusterv1.Cluster) rendered { return r.cluster(previewer.Cluster(cmd.Context(), in.world, c)) }) {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if _, err := cmd.OutOrStdout().Write(output.text); err != nil {
			return err
		}
		warnings.add(output.cluster, output.warnings...)
		errs.add(output.cluster, output.errors...)
		shares = append(shares, output.shares...)
	}
	for _, object := range fleet.Gather(shares) {
		document, err := manifest.MarshalYAML(object)
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "---\n%s", document)
		}
		if err != nil {
			return err
		}
	}
	warnOfStandIns(cmd, in.world)
	for _, warning := range warnings.lines() {
		warnf(cmd, "%s", warning)
	}
	for _, message := range errs.lines() {
		errorf(cmd, "%s", message)
		failed = true
	}
	return findingsIf(failed)
}

func (r *renderCommand) cluster(result preview.Result) rendered {
	output := rendered{cluster: preview.Key(result.View.Cluster).String(), warnings: result.View.Mistakes()}
	for _, d := range result.Plan.Addons {
		if r.addon != "" && !revision.GoesBy(d.Name, r.addon) {
			continue
		}
		for _, warning := range d.Warnings {
			output.warnings = append(output.warnings, d.Name+": "+warning)
		}
		text, shares, err := r.releases(result, d)
		switch {
		case d.Action == plan.Error:
			output.errors = append(output.errors, d.Name+": "+d.Message)
		case d.Action == plan.Skip && r.addon != "":
			output.warnings = append(output.warnings, d.Name+" is skipped: "+d.Message)
		case err != nil:
			output.errors = append(output.errors, d.Name+": "+err.Error())
		default:
			output.text, output.shares = append(output.text, text...), append(output.shares, shares...)
		}
	}
	return output
}

func (r *renderCommand) releases(result preview.Result, d plan.Decision) (text []byte, shares []*fleet.Share, _ error) {
	key := preview.Key(result.View.Cluster)
	request := fleet.Request{
		Cluster: key, Fleet: fleet.StandaloneTarget(key, result.View.Cluster.Labels), Revision: d.Revision, Target: d.Target,
		Once: d.Controls.SyncPolicy == v1alpha1.SyncOnce, HelmKind: fleet.Kind(r.helmKind), MirrorURL: r.sources.mirrorURL(),
	}
	if len(result.Releases[d.Name]) > 0 {
		for _, source := range d.Revision.StandInsAt(d.Target) {
			text = fmt.Appendf(text, "# %s\n", style.Printable(fmt.Sprintf("Cluster %s, add-on %s: a stand-in takes the place of %s", key, d.Name, source)))
		}
	}
	for _, release := range result.Releases[d.Name] {
		heading := fmt.Appendf(nil, "---\n# Cluster %s, add-on %s, step %s\n", style.Printable(key.String()), d.Name, release.Step)
		if !r.manifests {
			built, err := r.builder.Build(request, release)
			if err != nil {
				return nil, nil, err
			}
			if r.share {
				if share := fleet.ShareOf(built.Object, request, release); share != nil {
					shares = append(shares, share)
					continue
				}
			}
			document, err := manifest.MarshalYAML(built.Object)
			if err != nil {
				return nil, nil, err
			}
			text = append(append(text, heading...), document...)
			continue
		}
		for _, object := range release.Objects {
			document, err := r.document(object)
			if err != nil {
				return nil, nil, err
			}
			text = append(append(text, heading...), document...)
		}
	}
	return text, shares, nil
}

func (r *renderCommand) document(object render.Object) ([]byte, error) {
	return r.documents.Get(object.Namespace+strconv.FormatBool(object.Secret)+string(object.JSON), func() ([]byte, error) {
		decode := object.Masked
		if r.showSecrets {
			decode = object.Unstructured
		}
		decoded, err := decode()
		if err != nil {
			return nil, err
		}
		return manifest.MarshalYAML(decoded.Object)
	})
}
