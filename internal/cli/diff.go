package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/cli/diff"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/cli/web"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/words"
)

type diffCommand struct {
	from, to               []string
	cluster, addon, format string
	live, prune            bool
	full, showSecrets      bool
	sources                sourceFlags
	color                  colorFlag
	kube                   kubeFlags
}

func newDiff() *cobra.Command {
	d := &diffCommand{format: "text"}
	cmd := &cobra.Command{
		Use:   "diff (--from PATH | --live) --to PATH",
		Short: "Show what a change does to each cluster",
		Long: `Show which clusters gain, lose or change which add-on, in which wave, and how the rendered objects differ.
Removals come first. A change that is the same on many clusters is shown once.

With --live, the files are laid over the management cluster as "kubectl apply" would: what they do not hold stays.

Exit code: 0 if nothing changes; 1 if something does; 2 if the --to side has an error, or the command failed.`,
		Example: `  fitout diff --from main/clusters --to clusters
  fitout diff --live --to addonset.yaml
  fitout diff --live --to clusters --prune -o markdown > comment.md
  fitout diff --from main/clusters --to clusters -o html > diff.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&d.from, "from", nil, "what runs now: a file, a folder, or - for standard input; may be repeated")
	flags.StringArrayVar(&d.to, "to", nil, "what should run: a file, a folder, or - for standard input; may be repeated")
	flags.BoolVar(&d.live, "live", false, "take what runs now from the management cluster")
	flags.BoolVar(&d.prune, "prune", false, "with --live, count an AddonSet as deleted if the files lack it and hold anything of its namespace")
	flags.StringVar(&d.cluster, "cluster", "", "only this cluster, as NAMESPACE/NAME")
	flags.StringVar(&d.addon, "addon", "", "only this add-on")
	flags.BoolVar(&d.full, "full", false, "cut no list or difference short, and show the objects of new add-ons")
	flags.BoolVar(&d.showSecrets, "show-secrets", false, "do not mask what came from a Secret")
	addChoice(cmd, &d.format, "output", "o", "output format", "text", "json", "yaml", "markdown", "html")
	d.color.add(cmd)
	d.sources.add(flags)
	d.kube = addKubeFlags(cmd)
	flags.Lookup("namespace").Usage = "with --live, only the Clusters of this namespace (default: all)"
	return cmd
}

func (d *diffCommand) check() error {
	switch {
	case len(d.to) == 0:
		return errors.New("no --to; give the files or folders that should run")
	case d.live == (len(d.from) > 0):
		return errors.New("give either --from or --live, to say what runs now")
	case !d.live && (d.prune || *d.kube.Namespace != ""):
		return errors.New("--prune and --namespace need --live; with --from, all that --to lacks is removed")
	case slices.Contains(d.from, "-") && slices.Contains(d.to, "-"):
		return errors.New("only one of --from and --to can be standard input")
	case d.showSecrets && (d.format == "markdown" || d.format == "html"):
		return fmt.Errorf("--show-secrets does not go with -o %s, which is made to be posted", d.format)
	}
	return nil
}

func (d *diffCommand) run(cmd *cobra.Command) error {
	if err := d.check(); err != nil {
		return err
	}
	in, err := d.read(cmd)
	if err == nil {
		err = d.narrow(&in)
	}
	if err != nil {
		return err
	}
	sources, err := d.sources.open()
	if err != nil {
		return err
	}
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	in.From.UseEngine(cmd.Context(), sandbox)
	in.To.UseEngine(cmd.Context(), sandbox)
	report, err := diff.Compare(cmd.Context(), sandbox, sources, in)
	if err == nil {
		for _, warning := range in.To.StandInWarnings() {
			report.Warnings = append(report.Warnings, diff.Problem{Message: warning})
		}
		err = d.print(cmd, report)
	}
	switch {
	case err != nil:
		return err
	case len(report.Errors) > 0:
		return exitFailed
	}
	return findingsIf(len(report.Changes)+len(report.Sets) > 0)
}

func (d *diffCommand) read(cmd *cobra.Command) (diff.Input, error) {
	in := diff.Input{Content: d.full, ShowSecrets: d.showSecrets}
	bundles, err := d.liveBundles(cmd)
	if err != nil {
		return in, err
	}
	tree, err := readTree(cmd, d.to, bundles...)
	if err != nil {
		return in, err
	}
	if d.live {
		err = d.readLive(cmd, tree, &in)
	} else if in.To, err = preview.FromTree(tree); err == nil {
		err = d.readFrom(cmd, tree, &in)
	}
	if err != nil {
		return in, err
	}
	in.Mistakes = append(in.Mistakes, preview.Lint(tree, in.To)...)
	if len(in.From.Clusters)+len(in.To.Clusters) == 0 {
		in.Mistakes = append(in.Mistakes, preview.Mistake{Warning: true, Message: "neither side has a Cluster, so there is nothing to compare; add the Clusters' files, or use --live"})
	}
	return in, nil
}

func (d *diffCommand) liveBundles(cmd *cobra.Command) ([]string, error) {
	if !d.live {
		return nil, nil
	}
	return d.kube.liveBundles(cmd, d.to)
}

// readFrom prints no warnings: they are about files that are being replaced.
func (d *diffCommand) readFrom(cmd *cobra.Command, to *input.Tree, in *diff.Input) error {
	from, err := input.Read(d.from, cmd.InOrStdin(), slices.Collect(maps.Keys(to.Folders))...)
	if err != nil {
		return err
	}
	providers := func(tree *input.Tree) []*unstructured.Unstructured {
		return slices.DeleteFunc(slices.Clone(tree.Others), cluster.IsCluster)
	}
	in.SameProviders = reflect.DeepEqual(providers(from), providers(to))
	in.From, err = preview.FromTree(from)
	return err
}

func (d *diffCommand) readLive(cmd *cobra.Command, tree *input.Tree, in *diff.Input) error {
	c, err := d.kube.inspector()
	if err != nil {
		return err
	}
	if in.Live, err = preview.ReadLive(cmd.Context(), c, tree, preview.LiveOptions{Namespace: *d.kube.Namespace, Prune: d.prune}); err != nil {
		return err
	}
	in.From, in.To = in.Live.Now, in.Live.Next
	for _, warning := range in.Live.Warnings {
		in.Mistakes = append(in.Mistakes, preview.Mistake{Warning: true, Message: warning})
	}
	return nil
}

// narrow refuses a --cluster or --addon that neither side has, which would pass for "no changes".
func (d *diffCommand) narrow(in *diff.Input) error {
	if d.cluster != "" {
		picked, err := preview.Pick(clusterv1.ClusterKind, in.To.Clusters, d.cluster)
		if gone, _ := preview.Pick(clusterv1.ClusterKind, in.From.Clusters, d.cluster); err != nil && len(gone) > 0 {
			picked, err = gone, nil
		}
		if err != nil {
			return err
		}
		in.Cluster = preview.Key(picked[0]).String()
	}
	known := addonNames(slices.Concat(in.From.Sets, in.To.Sets))
	for _, record := range in.From.Records {
		for _, assignment := range record.Addons {
			known = append(known, assignment.Name)
		}
	}
	slices.Sort(known)
	if in.Addon = d.addon; d.addon != "" && !slices.Contains(known, d.addon) {
		return fmt.Errorf("neither side has the add-on %s%s", d.addon, words.Hint(d.addon, slices.Compact(known)))
	}
	return nil
}

func (d *diffCommand) print(cmd *cobra.Command, report *diff.Report) (err error) {
	switch out := cmd.OutOrStdout(); d.format {
	case "text":
		err = report.Text(out, d.color.painter(out), d.full)
	case "markdown":
		_, err = io.WriteString(out, report.Markdown(d.full))
	case "html":
		err = web.WriteDiff(out, report, d.full)
	default:
		err = printData(out, d.format, report)
	}
	for _, warning := range report.Warnings {
		warnf(cmd, "%s", warning)
	}
	for _, problem := range report.Errors {
		errorf(cmd, "%s", problem)
	}
	return err
}
