package main

import (
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
)

const (
	releaseName      = "fitout"
	releaseNamespace = "fitout-system"
)

// deliver returns once every add-on is Ready on the first cluster.
func (d *demo) deliver(ctx context.Context, e *example, mirrorURL string) (err error) {
	first := e.clusters[0]
	if d.workload, err = d.lab.AddWorkload(ctx, lab.WorkloadOptions{Name: first.Name}); err != nil {
		return err
	}
	d.say("Starting fitout manager, with the chart's RBAC")
	if err := d.startManager(ctx, mirrorURL); err != nil {
		return err
	}
	d.say("Applying %s: a ClusterClass, %d Clusters and an AddonSet", exampleFolder, len(e.clusters))
	for _, object := range e.objects {
		if err := d.lab.Management.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("create %s: %w", keyOf(object), err)
		}
	}
	for _, other := range e.clusters[1:] {
		d.say("%s gets no API server here, so its add-ons are planned and then wait", keyOf(other))
	}
	d.say("%s comes up; starting its Fleet agent", keyOf(first))
	if err := d.workload.Attach(ctx, first.Namespace, first.Name); err != nil {
		return err
	}
	if err := d.workload.StartAgent(ctx); err != nil {
		return errors.Join(err, d.manager.Crashed())
	}
	return d.follow(ctx, e)
}

func (d *demo) startManager(ctx context.Context, mirrorURL string) error {
	roles, err := managerRBAC(d.path("charts", "fitout"))
	if err != nil {
		return fmt.Errorf("render the chart: %w", err)
	}
	if err := d.lab.Management.Apply(ctx, releaseNamespace, []byte(roles)); err != nil {
		return err
	}
	kubeconfig, err := d.lab.Management.ServiceAccountKubeconfig(ctx, releaseNamespace, releaseName)
	if err != nil {
		return err
	}
	args := []string{"manager", "--kubeconfig", kubeconfig, "--cache-dir", d.cacheDir(), "--metrics-bind-address=0", "--health-probe-bind-address=0"}
	if d.mirror != "" {
		args = append(args, "--mirror", mirrorURL)
	}
	d.manager, err = d.lab.Run("fitout", d.fitout, args, nil)
	return err
}

// managerRBAC uses Helm's library, because the lab does not always have the helm program.
func managerRBAC(folder string) (string, error) {
	chart, err := loader.LoadDir(folder)
	if err != nil {
		return "", err
	}
	values, err := chartutil.ToRenderValues(chart, nil, chartutil.ReleaseOptions{Name: releaseName, Namespace: releaseNamespace}, nil)
	if err != nil {
		return "", err
	}
	files, err := engine.Render(chart, values)
	return files["fitout/templates/rbac-manager.yaml"], err
}

// follow prints each change of state until all are Ready. Every add-on has the lab's time limit to itself.
func (d *demo) follow(ctx context.Context, e *example) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-d.manager.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	shown := map[string]string{}
	check := func(ctx context.Context, awaited ...v1alpha1.Entry) error {
		var record v1alpha1.ClusterAddons
		if err := d.lab.Management.Client.Get(ctx, client.ObjectKeyFromObject(e.clusters[0]), &record); err != nil {
			return err
		}
		for _, addon := range record.Status.Addons {
			if state := stateOf(addon); shown[addon.Name] != state {
				shown[addon.Name] = state
				d.say("  %-12s %s", addon.Name, state)
			}
		}
		return notReady(&record.Status, awaited)
	}
	for i, entry := range e.set.Spec.Addons {
		err := d.lab.Wait(ctx, entry.Name, func(ctx context.Context) error { return check(ctx, e.set.Spec.Addons[:i+1]...) })
		if err != nil {
			return errors.Join(d.manager.Crashed(), err)
		}
	}
	return nil
}

func notReady(status *v1alpha1.ClusterAddonsStatus, entries []v1alpha1.Entry) error {
	for _, entry := range entries {
		addon := status.Addon(entry.Name)
		if addon == nil {
			return fmt.Errorf("%s has no status yet", entry.Name)
		}
		if addon.State != v1alpha1.StateReady {
			return fmt.Errorf("%s is %s: %s", addon.Name, addon.State, addon.Message)
		}
	}
	return nil
}

func stateOf(addon v1alpha1.AddonStatus) string {
	if addon.State == v1alpha1.StateReady || addon.Reason == "" {
		return string(addon.State)
	}
	return fmt.Sprintf("%s (%s)", addon.State, addon.Reason)
}
