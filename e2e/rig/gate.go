package rig

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
)

// InstallGate applies the chart's admission policies. An API server can take 30 s to find the CRD of their params.
func InstallGate(ctx context.Context, helm string, server *lab.Server, flags ...string) error {
	args := append([]string{"template", "fitout", Repository("charts", "fitout"), "--show-only", "templates/upgrade-gate.yaml"}, flags...)
	text, err := exec.CommandContext(ctx, helm, args...).Output()
	if err != nil {
		return fmt.Errorf("render the gate: %w", err)
	}
	return server.Apply(ctx, "", text)
}

// TryPatch sends a JSON merge patch, and returns what admission says: "refused: ..." or "warned: ...", or nothing.
func TryPatch(ctx context.Context, server *lab.Server, object client.Object, patch string, options ...client.PatchOption) string {
	var said warnings
	config := rest.CopyConfig(server.Config)
	config.WarningHandlerWithContext = &said
	c, err := client.New(config, client.Options{Scheme: server.Client.Scheme(), Mapper: server.Client.RESTMapper()})
	if err == nil {
		err = c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)), options...)
	}
	if err != nil {
		said = append(warnings{"refused: " + err.Error()}, said...)
	}
	return strings.Join(said, "\n")
}

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, "warned: "+text)
}
