package tools

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const (
	fleetModule  = "github.com/rancher/fleet"
	fleetVersion = "v0.12.0"
)

// Fleet holds the paths of Fleet's programs and of the file with its CRDs.
type Fleet struct {
	Controller string
	Agent      string
	CLI        string
	CRDs       string
	// Supplied says that they come from FLEET_DIR, and so lack the lab's patch.
	Supplied bool
}

// FindFleet takes Fleet from FLEET_DIR, else builds the pinned release.
func FindFleet(ctx context.Context, progress io.Writer) (Fleet, error) {
	if dir := os.Getenv("FLEET_DIR"); dir != "" {
		found, err := suppliedFleet(ctx, dir)
		if err != nil {
			return found, fmt.Errorf("FLEET_DIR: %w", err)
		}
		return found, nil
	}
	return PinnedFleet(ctx, progress)
}

// PinnedFleet builds the pinned release.
func PinnedFleet(ctx context.Context, progress io.Writer) (Fleet, error) {
	build, err := pinned("fleet", "Fleet "+fleetVersion)
	if err != nil {
		return Fleet{}, err
	}
	build.folder += "-ports" // a cache may hold a build without the patch
	dir, err := build.patched(ctx, "fleet", fleetModule, freePorts).ensure(ctx, progress)
	if err != nil {
		return Fleet{}, err
	}
	crds, err := PinnedFleetCRDs(ctx)
	return fleetIn(dir, crds), err
}

// freePorts has the agent take its two addresses from the variables that later releases read, so that several can run at once.
func freePorts(dir string) error {
	file := filepath.Join(dir, "internal", "cmd", "agent", "operator.go")
	return errors.Join(
		replaceIn(file, `":8080"`, `os.Getenv("FLEET_AGENT_METRICS_BIND_ADDRESS")`),
		replaceIn(file, `":8081"`, `os.Getenv("FLEET_AGENT_PROBE_BIND_ADDRESS")`))
}

// PinnedFleetCRDs returns the file with the pinned Fleet's CRDs. It builds nothing.
func PinnedFleetCRDs(ctx context.Context) (string, error) {
	dir, err := moduleDir(ctx, "fleet", fleetModule)
	return filepath.Join(dir, "charts", "fleet-crd", "templates", "crds.yaml"), err
}

func suppliedFleet(ctx context.Context, dir string) (Fleet, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Fleet{}, err
	}
	if err := require(dir, "fleetcontroller", "fleetagent", "fleetcli"); err != nil {
		return Fleet{}, fmt.Errorf("%w; add it, or unset the variable to use Fleet %s", err, fleetVersion)
	}
	found := fleetIn(dir, filepath.Join(dir, "crds.yaml"))
	found.Supplied = true
	if exists(found.CRDs) {
		return found, nil
	}
	if info, err := buildinfo.ReadFile(found.Controller); err == nil && info.Main.Version == fleetVersion {
		found.CRDs, err = PinnedFleetCRDs(ctx)
		return found, err
	}
	data := os.Getenv("FITOUT_TESTDATA")
	found.CRDs = filepath.Join(data, "fleet-crds", "v0.16.1.yaml")
	if data == "" || !exists(found.CRDs) {
		return Fleet{}, fmt.Errorf("%s has no crds.yaml and FITOUT_TESTDATA has no fleet-crds/v0.16.1.yaml; supply one of them", dir)
	}
	return found, nil
}

func fleetIn(dir, crds string) Fleet {
	return Fleet{
		Controller: filepath.Join(dir, "fleetcontroller"),
		Agent:      filepath.Join(dir, "fleetagent"),
		CLI:        filepath.Join(dir, "fleetcli"),
		CRDs:       crds,
	}
}
