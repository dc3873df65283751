// Package testenv starts one API server for a test. No controller runs, so nothing is garbage-collected,
// and neither Fleet nor Cluster API is built.
package testenv

import (
	"context"
	"testing"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

// CRDs is a source of CRDs to install.
type CRDs func(context.Context) ([]*lab.CRD, error)

// Start runs an API server with these CRDs until the test ends. The result's Config is an admin's rest.Config.
func Start(t testing.TB, sources ...CRDs) *lab.Server {
	t.Helper()
	return labtest.Start(t, lab.Options{Bare: true, CRDs: load(t, sources)}).Management
}

// Install adds CRDs to a running server.
func Install(t testing.TB, server *lab.Server, sources ...CRDs) {
	t.Helper()
	if err := server.InstallCRDs(t.Context(), load(t, sources)...); err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, sources []CRDs) []*lab.CRD {
	t.Helper()
	var all []*lab.CRD
	for _, source := range sources {
		crds, err := source(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, crds...)
	}
	return all
}

// Fitout is fitout's own CRDs.
func Fitout() CRDs {
	return func(context.Context) ([]*lab.CRD, error) { return lab.FitoutCRDs() }
}

// CAPI is Cluster, ClusterClass and any more of Cluster API's core kinds, served at one version: v1beta2 or v1beta1.
func CAPI(version string, more ...string) CRDs {
	return func(ctx context.Context) ([]*lab.CRD, error) {
		return lab.CAPICRDs(ctx, version, append([]string{"Cluster", "ClusterClass"}, more...)...)
	}
}

// Fleet is the CRDs of Fleet 0.12.0, whatever FLEET_DIR says.
func Fleet() CRDs {
	return func(ctx context.Context) ([]*lab.CRD, error) {
		path, err := tools.PinnedFleetCRDs(ctx)
		if err != nil {
			return nil, err
		}
		return lab.ReadCRDs(path)
	}
}

// File is the CRDs in a YAML file.
func File(path string) CRDs {
	return func(context.Context) ([]*lab.CRD, error) { return lab.ReadCRDs(path) }
}

// Provider is schemaless CRDs for kinds of a Cluster API provider.
func Provider(apiVersion string, kinds ...string) CRDs {
	return func(context.Context) ([]*lab.CRD, error) { return lab.ProviderCRDs(apiVersion, kinds...), nil }
}
