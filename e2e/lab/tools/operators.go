package tools

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// FindOperators builds Tigera's operator and OLM's two, and returns their paths by the name of the container that runs each.
// cert-manager's controller is in no published module, so it is among them only if CERT_MANAGER_CONTROLLER names a build.
func FindOperators(ctx context.Context, progress io.Writer) (map[string]string, error) {
	build, source, err := pinned("operators", "the operators of Calico and OLM")
	if err != nil {
		return nil, err
	}
	build.prepare = func(dir string) error { return completeTigera(ctx, source, filepath.Join(dir, "source")) }
	build.command = goBuild(func(dir string) string { return filepath.Join(dir, "source") })
	dir, err := build.ensure(ctx, progress)
	programs := map[string]string{
		"tigera-operator": filepath.Join(dir, "cmd"), "olm-operator": filepath.Join(dir, "olm"), "catalog-operator": filepath.Join(dir, "catalog"),
	}
	if path := os.Getenv("CERT_MANAGER_CONTROLLER"); path != "" {
		programs["cert-manager-controller"] = path
	}
	return programs, err
}

// completeTigera copies the pin, with a copy of Tigera's module that compiles. Neither change is in code that open-source Calico runs.
func completeTigera(ctx context.Context, pin, into string) error {
	const module = "github.com/tigera/operator"
	published, err := moduleDir(ctx, "operators", module)
	if err != nil {
		return err
	}
	operator := filepath.Join(into, "operator")
	if err := errors.Join(os.CopyFS(into, os.DirFS(pin)), os.CopyFS(operator, os.DirFS(published))); err != nil {
		return err
	}
	// Its own build downloads Istio's charts to embed them.
	for _, chart := range []string{"base", "istiod", "cni", "ztunnel"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(operator, "pkg", "render", "istio", chart+".tgz"), nil, 0o644))
	}
	// Its API types are a module with no releases, and the pinned commit spells one Enterprise field differently.
	monitor := filepath.Join(operator, "pkg", "render", "monitor", "monitor.go")
	text, unread := os.ReadFile(monitor)
	replace := exec.CommandContext(ctx, "go", "-C", into, "mod", "edit", "-replace", module+"=./operator")
	return errors.Join(err, unread, os.WriteFile(monitor, bytes.ReplaceAll(text, []byte(".AlertManager"), []byte(".Alertmanager")), 0o644), replace.Run())
}
