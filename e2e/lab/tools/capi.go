package tools

import (
	"context"
	"io"
	"path/filepath"
)

// CAPI holds the paths of Cluster API's programs.
type CAPI struct {
	Manager    string
	Clusterctl string
}

// FindCAPI builds the pinned Cluster API manager and clusterctl.
func FindCAPI(ctx context.Context, progress io.Writer) (CAPI, error) {
	dir, err := buildPinned(ctx, "capi", "Cluster API", progress)
	if err != nil {
		return CAPI{}, err
	}
	return CAPI{Manager: filepath.Join(dir, "core"), Clusterctl: filepath.Join(dir, "clusterctl")}, nil
}

// CAPIConfig returns the folder with the pinned Cluster API's CRDs and webhook configurations. It builds nothing.
func CAPIConfig(ctx context.Context) (string, error) {
	dir, err := moduleDir(ctx, "capi", "sigs.k8s.io/cluster-api")
	return filepath.Join(dir, "core", "config"), err
}
