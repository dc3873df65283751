package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/internal/cli/convert"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/core/words"
)

type convertCommand struct {
	from                              fileFlags
	bootstrap, roles, versions, repos []string
	namespaces                        []string
}

func newConvert() *cobra.Command {
	c := &convertCommand{}
	cmd := &cobra.Command{
		Use:   "convert -f PATH",
		Short: "Turn ClusterResourceSets and the objects of Fleet, CAAPH and Sveltos into Addons and AddonSets",
		Long: `Print an Addon and an AddonSet for each ClusterResourceSet, HelmApp, HelmOp, Bundle, HelmChartProxy, ClusterProfile and
Profile in the input. Give the ConfigMaps and Secrets that they refer to as well. No cluster and no network is used.

NAME in a flag is the converted object's name, or NAMESPACE/NAME.

Exit code: 0; 1 if something was left out (the rest is still printed); 2 if the input is unreadable or invalid.`,
		Example: `  fitout convert -f clusters/ > addons.yaml
  fitout plan -f clusters/ -f addons.yaml
  fitout convert -f crs.yaml --bootstrap my-network --role my-network=cni
  fitout convert -f helmops/ --chart-version aws-ebs-csi-driver=2.62.0
  fitout convert -f profiles/ --namespace prod --namespace staging`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.from.addPaths(cmd)
	cmd.Flags().StringArrayVar(&c.bootstrap, "bootstrap", nil, "NAME or NAME=false: whether a cluster needs the add-on to come up (default: a guess); may be repeated")
	cmd.Flags().StringArrayVar(&c.roles, "role", nil, "NAME=ROLE, such as cni, ccm or none (default: a guess); may be repeated")
	cmd.Flags().StringArrayVar(&c.versions, "chart-version", nil, "NAME=VERSION or CHART=VERSION: a chart's exact version; may be repeated")
	cmd.Flags().StringArrayVar(&c.repos, "chart-repo", nil, "NAME=URL or CHART=URL: the repository of a chart that a Bundle embeds; may be repeated")
	cmd.Flags().StringSliceVar(&c.namespaces, "namespace", nil, "where a ClusterProfile gets an AddonSet (default: each namespace with a Cluster in the input, else default); may be repeated")
	return cmd
}

func (c *convertCommand) run(cmd *cobra.Command) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	tree, err := readTree(cmd, c.from.paths)
	if err != nil {
		return err
	}
	result, err := convert.Tree(tree, options)
	if err != nil {
		return err
	}
	text, err := result.YAML()
	if err != nil {
		return err
	}
	if _, err := cmd.OutOrStdout().Write(text); err != nil {
		return err
	}
	for _, note := range result.Notes {
		if note.LeftOut {
			errorf(cmd, "%s: %s: %s", note.Position, note.Object, note.Message)
		} else {
			fmt.Fprintf(cmd.ErrOrStderr(), "note: %s\n", style.Printable(note.Object+": "+note.Message))
		}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Printed %s and %s.\n", words.Count(len(result.Addons), "Addon"), words.Count(len(result.Sets), "AddonSet"))
	return findingsIf(result.LeftOut())
}

func (c *convertCommand) options() (convert.Options, error) {
	options := convert.Options{Bootstrap: map[string]bool{}, Namespaces: c.namespaces}
	for _, item := range c.bootstrap {
		name, value, _ := strings.Cut(item, "=")
		wanted, err := strconv.ParseBool(cmp.Or(value, "true"))
		if err != nil {
			return options, fmt.Errorf("--bootstrap %s: write NAME, NAME=true or NAME=false", item)
		}
		options.Bootstrap[name] = wanted
	}
	var roleErr, versionErr, repoErr error
	options.Roles, roleErr = namedValues("--role", "ROLE", c.roles)
	options.ChartVersions, versionErr = namedValues("--chart-version", "VERSION", c.versions)
	options.ChartRepos, repoErr = namedValues("--chart-repo", "URL", c.repos)
	for name, role := range options.Roles {
		if role == "none" {
			options.Roles[name] = ""
		}
	}
	return options, errors.Join(roleErr, versionErr, repoErr)
}

func namedValues(flag, what string, items []string) (map[string]string, error) {
	values := map[string]string{}
	for _, item := range items {
		name, value, _ := strings.Cut(item, "=")
		if name == "" || value == "" {
			return nil, fmt.Errorf("%s %s: write NAME=%s", flag, item, what)
		}
		values[name] = value
	}
	return values, nil
}
