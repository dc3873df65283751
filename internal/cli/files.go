package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/source"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// fileFlags choose the input, and the clusters in it.
type fileFlags struct {
	paths   []string
	cluster string
}

func (f *fileFlags) addPaths(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "a file, a folder, or - for standard input; may be repeated")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

func (f *fileFlags) add(cmd *cobra.Command) {
	f.addPaths(cmd)
	cmd.Flags().StringVar(&f.cluster, "cluster", "", "only this cluster, as NAMESPACE/NAME")
}

// readTree reads files and prints their warnings.
func readTree(cmd *cobra.Command, paths []string, bundles ...string) (*input.Tree, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input; give files or folders with -f")
	}
	tree, err := input.Read(paths, cmd.InOrStdin(), bundles...)
	if err != nil {
		return nil, err
	}
	for _, warning := range tree.Warnings {
		warnf(cmd, "%s", warning)
	}
	return tree, nil
}

// files is an input, with the clusters that were asked for.
type files struct {
	tree     *input.Tree
	world    *preview.World
	clusters []*clusterv1.Cluster
}

func (f *fileFlags) read(cmd *cobra.Command) (files, error) {
	tree, err := readTree(cmd, f.paths)
	if err != nil {
		return files{}, err
	}
	world, err := preview.FromTree(tree)
	if err != nil {
		return files{}, err
	}
	clusters, err := preview.Pick(clusterv1.ClusterKind, world.Clusters, strings.Fields(f.cluster)...)
	return files{tree, world, clusters}, err
}

// readLive lays the files, if there are any, over the management cluster.
func (f *fileFlags) readLive(cmd *cobra.Command, kube kubeFlags) (files, error) {
	c, err := kube.inspector()
	if err != nil {
		return files{}, err
	}
	tree := &input.Tree{}
	if len(f.paths) > 0 {
		bundles, err := kube.liveBundles(cmd, f.paths)
		if err == nil {
			tree, err = readTree(cmd, f.paths, bundles...)
		}
		if err != nil {
			return files{}, err
		}
	}
	live, err := preview.ReadLive(cmd.Context(), c, tree, preview.LiveOptions{Namespace: *kube.Namespace})
	if err != nil {
		return files{}, err
	}
	for _, warning := range live.Warnings {
		warnf(cmd, "%s", warning)
	}
	world := live.World()
	if len(world.Clusters) == 0 {
		warnf(cmd, "there is no Cluster; check --namespace and --context")
	}
	clusters, err := preview.Pick(clusterv1.ClusterKind, world.Clusters, strings.Fields(f.cluster)...)
	return files{tree, world, clusters}, err
}

// liveBundles lists the Bundles that live Addons name, if the files have a folder that could be one.
func (k kubeFlags) liveBundles(cmd *cobra.Command, paths []string) ([]string, error) {
	if !input.HasBundleFolder(paths) {
		return nil, nil
	}
	c, err := k.inspector()
	if err != nil {
		return nil, err
	}
	return preview.LiveBundleNames(cmd.Context(), c, *k.Namespace)
}

// reportMistakes prints what is wrong in the files, and reports whether there is an error.
func (f files) reportMistakes(cmd *cobra.Command) bool {
	return printMistakes(cmd, preview.Lint(f.tree, f.world))
}

// reportSets also prints what is wrong with the sets themselves, whichever clusters they select.
func (f files) reportSets(cmd *cobra.Command) bool {
	return printMistakes(cmd, preview.LintWhole(f.tree, f.world, f.clusters))
}

func printMistakes(cmd *cobra.Command, mistakes []preview.Mistake) (failed bool) {
	for _, mistake := range mistakes {
		if mistake.Warning {
			warnf(cmd, "%s", mistake.Message)
		} else {
			errorf(cmd, "%s", mistake.Message)
			failed = true
		}
	}
	return failed
}

func addonNames(sets []plan.Set) (names []string) {
	for _, set := range sets {
		for _, m := range set.Members() {
			if names = append(names, m.Name); m.Alias != "" {
				names = append(names, m.Alias)
			}
		}
	}
	return names
}

// checkAddon refuses a name that no set in the input has.
func (f files) checkAddon(name string) error {
	known := addonNames(f.world.Sets)
	if name == "" || slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("no AddonSet in the input has the add-on %s%s", name, words.Hint(name, known))
}

// sourceFlags say where charts and manifests may come from.
type sourceFlags struct{ source.Options }

func (s *sourceFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&s.Mirror, "mirror", "", "a folder or URL that holds every chart and manifest; nothing else is then contacted")
	flags.StringVar(&s.CacheDir, "cache-dir", "", "where downloads are kept between runs (default: fitout/sources in the user's cache folder)")
	flags.StringSliceVar(&s.Allow, "allow-source", nil, "hosts or URL prefixes that sources may come from (default: any)")
	flags.BoolVar(&s.AllowLinkLocal, "allow-link-local", false, "allow sources at link-local addresses, where clouds serve credentials")
}

func (s *sourceFlags) open() (*source.Store, error) {
	options := s.Options
	if home, err := os.UserCacheDir(); err == nil && options.CacheDir == "" {
		options.CacheDir = filepath.Join(home, "fitout", "sources")
	}
	return source.New(options)
}

// mirrorURL is the mirror if clusters can pull from it too.
func (s *sourceFlags) mirrorURL() string {
	if strings.HasPrefix(s.Mirror, "http://") || strings.HasPrefix(s.Mirror, "https://") {
		return strings.TrimSuffix(s.Mirror, "/")
	}
	return ""
}
