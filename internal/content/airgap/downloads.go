package airgap

import (
	"context"
	"fmt"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/content/source"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// Downloads are what source.WriteMirror takes.
type Downloads struct {
	Charts []source.FetchedChart
	Files  []source.FetchedFile
}

// Fetch downloads the charts and manifests of the uses. One that fails does not stop the others.
func Fetch(ctx context.Context, sources render.Sources, uses []Use) (got Downloads, errs []error) {
	seen := map[[2]string]bool{}
	for _, use := range uses {
		key := [2]string{use.Revision.Name, use.Target.Version}
		if seen[key] {
			continue
		}
		seen[key] = true
		steps, err := render.StepsAt(use.Revision.Addon, use.Target.Version)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", use.Subject, err))
		}
		for _, step := range steps {
			if err := got.add(ctx, sources, use, step); err != nil {
				errs = append(errs, fmt.Errorf("%s: step %s: %s", use.Subject, step.Name, render.Redact(use.Revision, err.Error())))
			}
		}
	}
	return got, errs
}

func (d *Downloads) add(ctx context.Context, sources render.Sources, use Use, step v1alpha1.Step) error {
	if bundle := use.Revision.Bundles[step.Bundle]; bundle.Downloaded() && bundle.Files == nil {
		step.Helm = &bundle.Helm
	}
	if step.Helm != nil {
		chart, err := render.ChartOf(use.Revision, use.Target.Version, *step.Helm)
		if err != nil {
			return err
		}
		archive, err := sources.Chart(ctx, chart)
		if err != nil {
			return err
		}
		d.Charts = append(d.Charts, source.FetchedChart{Chart: chart, Artefact: archive})
	}
	for _, from := range step.Manifests {
		if from.URL == "" {
			continue
		}
		file := render.FileOf(use.Revision, use.Target.Version, from)
		content, err := sources.File(ctx, file)
		if err != nil {
			return err
		}
		d.Files = append(d.Files, source.FetchedFile{File: file, Artefact: content})
	}
	return nil
}
