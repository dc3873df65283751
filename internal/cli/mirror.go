package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/internal/content/airgap"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/content/source"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/core/words"
)

type mirrorCommand struct {
	from        fileFlags
	sources     sourceFlags
	to          string
	allVersions bool
}

func newMirror() *cobra.Command {
	c := &mirrorCommand{}
	cmd := &cobra.Command{
		Use:   "mirror [-f PATH] --to DIR",
		Short: "Fill a mirror folder with the add-ons' charts and manifests",
		Long: `Download the charts and manifests that the clusters' add-ons use into a folder for --mirror, and print
their paths in it. Without -f, download every built-in at every version. What is in the folder stays.

Exit code: 0; 1 if something is left out (the rest is written); 2 if the input is invalid or the folder cannot be written.`,
		Example: `  fitout mirror --to ./mirror
  fitout mirror -f clusters/ --all-versions --to ./mirror`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.from.add(cmd)
	c.sources.add(cmd.Flags())
	cmd.Flags().StringVar(&c.to, "to", "", "the folder to fill; it is created if need be")
	cobra.CheckErr(cmd.MarkFlagDirname("to"))
	cmd.Flags().BoolVar(&c.allVersions, "all-versions", false, "every version of the sets' add-ons, not only those that the clusters get now; implied if the input has no Cluster")
	return cmd
}

func (c *mirrorCommand) run(cmd *cobra.Command) error {
	if c.to == "" {
		return errors.New("no folder to fill; give one with --to")
	}
	sources, err := c.sources.open()
	if err != nil {
		return err
	}
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	needs, err := c.from.needs(cmd, sandbox, "")
	if err != nil {
		return err
	}
	if world := needs.in.world; world != nil && (c.allVersions || len(world.Clusters) == 0) {
		needs.uses = append(needs.uses, airgap.OfSets(world.Sets)...)
	}
	got, errs := airgap.Fetch(cmd.Context(), sources, needs.uses)
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	if len(got.Charts)+len(got.Files) == 0 && len(errs) > 0 {
		return needs.finish(cmd, errs)
	}
	paths, err := source.WriteMirror(c.to, got.Charts, got.Files)
	if err != nil {
		return err
	}
	for _, path := range paths {
		fmt.Fprintln(cmd.OutOrStdout(), style.Printable(path))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "mirrored %s to %s\n", words.Count(len(paths), "file"), style.Printable(c.to))
	return needs.finish(cmd, errs)
}
