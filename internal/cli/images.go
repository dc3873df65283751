package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/internal/content/airgap"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/style"
)

// imagesReport is the JSON of "fitout images".
type imagesReport struct {
	Images []airgap.Image `json:"images"`
}

type imagesCommand struct {
	from             fileFlags
	sources          sourceFlags
	registry, format string
	showSecrets      bool
}

func newImages() *cobra.Command {
	c := &imagesCommand{}
	cmd := &cobra.Command{
		Use:   "images [-f PATH]",
		Short: "List the container images that the add-ons use",
		Long: `List the container images that the clusters' add-ons use, one a line. With imageRegistry, each line has
the source and then the destination. Without -f, list those of every built-in at every version.

Exit code: 0; 1 if an add-on has an error, so that the list lacks its images; 2 if the input is unreadable or invalid.`,
		Example: `  fitout images -f clusters/
  fitout images --image-registry registry.example.com/k8s | xargs -L1 crane copy`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.from.add(cmd)
	c.sources.add(cmd.Flags())
	cmd.Flags().StringVar(&c.registry, "image-registry", "", "without -f, the imageRegistry to show destinations for")
	cmd.Flags().BoolVar(&c.showSecrets, "show-secrets", false, "also list the images whose names come from a Secret")
	addOutput(cmd, &c.format)
	return cmd
}

func (c *imagesCommand) run(cmd *cobra.Command) error {
	if c.registry != "" && len(c.from.paths) > 0 {
		return errors.New("--image-registry is for the built-ins; with -f, set spec.imageRegistry on the AddonSet")
	}
	if strings.Contains(c.registry, "://") || strings.ContainsAny(c.registry, " \t\n\"\\$@") {
		return fmt.Errorf("--image-registry %q is not a host with an optional path, such as registry.example.com/k8s", c.registry)
	}
	sources, err := c.sources.open()
	if err != nil {
		return err
	}
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	needs, err := c.from.needs(cmd, sandbox, c.registry)
	if err != nil {
		return err
	}
	warnings := sets.New[string]()
	warn := func(warning string) { warnings.Insert(warning) }
	images, errs := airgap.Lister{Renderer: render.New(sandbox, sources), ShowSecrets: c.showSecrets, Warn: warn}.Images(cmd.Context(), needs.uses)
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	for _, warning := range sets.List(warnings) {
		warnf(cmd, "%s", warning)
	}
	for _, image := range images {
		if image.Source == render.Mask {
			warnf(cmd, "%s: images whose names come from a Secret are left out; list them with --show-secrets", strings.Join(image.Addons, ", "))
		} else if image.Destination == image.Source && !airgap.InAny(needs.uses, image.Source) {
			warnf(cmd, "%s: imageRegistry does not move %s; list it in the Addon's images, or use .ImageRegistry in its values", strings.Join(image.Addons, ", "), image.Source)
		}
	}
	images = slices.DeleteFunc(images, func(image airgap.Image) bool { return image.Source == render.Mask })
	if err := printReport(cmd.OutOrStdout(), c.format, imagesReport{images}, imageLines); err != nil {
		return err
	}
	return needs.finish(cmd, errs)
}

func imageLines(report imagesReport) string {
	moved := slices.ContainsFunc(report.Images, func(image airgap.Image) bool { return image.Destination != "" })
	var lines []string
	for _, image := range report.Images {
		line := image.Source
		if moved {
			line += " " + cmp.Or(image.Destination, image.Source)
		}
		lines = append(lines, style.Printable(line)+"\n")
	}
	return strings.Join(slices.Compact(lines), "")
}
