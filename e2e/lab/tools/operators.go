package tools

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// FindOperators builds Tigera's operator and OLM's two, and returns their paths by the name of the container that runs each.
// cert-manager's controller is in no published module, so it is among them only if CERT_MANAGER_CONTROLLER names a build.
func FindOperators(ctx context.Context, progress io.Writer) (map[string]string, error) {
	build, err := pinned("operators", "the operators of Calico and OLM")
	if err != nil {
		return nil, err
	}
	dir, err := build.patched(ctx, "operators", "github.com/tigera/operator", completeTigera).ensure(ctx, progress)
	programs := map[string]string{
		"tigera-operator": filepath.Join(dir, "cmd"), "olm-operator": filepath.Join(dir, "olm"), "catalog-operator": filepath.Join(dir, "catalog"),
	}
	if path := os.Getenv("CERT_MANAGER_CONTROLLER"); path != "" {
		programs["cert-manager-controller"] = path
	}
	return programs, err
}

// completeTigera makes Tigera's module compile. Neither change is in code that open-source Calico runs.
func completeTigera(dir string) (err error) {
	// Its own build downloads Istio's charts to embed them.
	for _, chart := range []string{"base", "istiod", "cni", "ztunnel"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "pkg", "render", "istio", chart+".tgz"), nil, 0o644))
	}
	// Its API types are a module with no releases, and the pinned commit spells one Enterprise field differently.
	return errors.Join(err, replaceIn(filepath.Join(dir, "pkg", "render", "monitor", "monitor.go"), ".AlertManager", ".Alertmanager"))
}
