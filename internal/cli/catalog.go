package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// catalogReport is the JSON of "fitout catalog".
type catalogReport struct {
	Addons []catalogAddon `json:"addons"`
}

type catalogAddon struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Role        string             `json:"role"`
	Bootstrap   bool               `json:"bootstrap"`
	DependsOn   []string           `json:"dependsOn"`
	Versions    []v1alpha1.Version `json:"versions"`
}

func newCatalog() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "catalog [NAME]",
		Short: "List the built-in add-ons, or print one as an Addon",
		Example: `  fitout catalog
  fitout catalog calico > calico.yaml    # in a set's namespace, this replaces the built-in`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: bundles.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return printBuiltin(cmd.OutOrStdout(), args[0], format)
			}
			return printCatalog(cmd.OutOrStdout(), format)
		},
	}
	addOutput(cmd, &format)
	return cmd
}

func printCatalog(out io.Writer, format string) error {
	var report catalogReport
	rows := [][]string{{"NAME", "ROLE", "AFTER", "VERSION", "KUBERNETES", "DESCRIPTION"}}
	for _, name := range bundles.Names() {
		addon, _, _ := bundles.Get(name)
		spec := addon.Spec
		report.Addons = append(report.Addons, catalogAddon{name, spec.Description, spec.Role, spec.Bootstrap, append([]string{}, spec.DependsOn...), spec.Versions})
		row := []string{name, cmp.Or(spec.Role, "-"), cmp.Or(strings.Join(spec.DependsOn, ", "), "-"), "", "", spec.Description}
		for _, version := range spec.Versions {
			row[3], row[4] = version.Version, cmp.Or(version.Kubernetes, "any")
			rows, row = append(rows, row), make([]string, len(row))
		}
	}
	return printReport(out, format, report, func(catalogReport) string { return alignRows(rows) })
}

func printBuiltin(out io.Writer, name, format string) error {
	if choices := revision.Choices(name); len(choices) > 0 {
		names := seq.Map(choices, func(c revision.Choice) string { return c.Name })
		return fmt.Errorf("%s stands for one built-in on each cloud; name one of %s", name, strings.Join(names, ", "))
	}
	addon, files, ok := bundles.Get(name)
	if !ok {
		return fmt.Errorf("no built-in is named %s; see \"fitout catalog\"%s", name, words.Hint(name, bundles.Names()))
	}
	objects := []any{addon}
	if len(files) > 0 {
		objects = append(objects, corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Data: files})
	}
	if format == "json" {
		return printData(out, format, map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	}
	for _, object := range objects {
		fmt.Fprintln(out, "---")
		if err := printData(out, "yaml", object); err != nil {
			return err
		}
	}
	return nil
}
