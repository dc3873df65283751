package clusteraddons

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// settleGenerated stores an install's generated objects on the cluster, unless an earlier try has, and returns the releases with
// those that are stored. So an interrupted install and the agent's adoption all use one set of certificates.
func (p *pass) settleGenerated(ctx context.Context, addon string, install deliver.Install) ([]render.Release, error) {
	releases := slices.Clone(install.Releases)
	for i, release := range releases {
		if !release.Direct || !release.Generates() {
			continue
		}
		documents, err := fleet.GeneratedDocuments(addon, release)
		if err != nil {
			return nil, err
		}
		if len(documents) > corev1.MaxSecretSize {
			continue // a rotation is better than no network
		}
		owner := p.site.ValuesOwner(addon, release.Step)
		name := fleet.ValuesSecret(owner, install.Target) + fleet.GeneratedSuffix
		if documents, err = p.workload.PutValuesOnce(ctx, install.ValuesNamespace, owner, name, fleet.DocumentsKey, documents); err != nil {
			return nil, err
		}
		if releases[i], err = fleet.WithGenerated(release, documents); err != nil {
			return nil, fmt.Errorf("read Secret %s/%s: %w", install.ValuesNamespace, name, err)
		}
	}
	return releases, nil
}
