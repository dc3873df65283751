// Package migrate moves live clusters from ClusterResourceSets and HelmChartProxies to fitout and back, and on to the catalog.
// All its state is in the API, and it writes only what is not yet so: any run can be killed and run again.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

const pollInterval = 300 * time.Millisecond

// Options choose what is moved, and with which consent.
type Options struct {
	// These narrow the run. Each of the lists' items is NAME or NAMESPACE/NAME.
	Namespace                            string
	Clusters, ResourceSets, ChartProxies []string

	// Apply makes the changes. Without it nothing is written.
	Apply bool
	// AcceptDifferences adopts objects that are missing or differ from their source.
	AcceptDifferences bool
	// Recreate lets a built-in delete the workloads that it cannot change in place.
	Recreate    bool
	ShowSecrets bool
	// Timeout limits each wait.
	Timeout time.Duration
}

// Migrator runs one command against one management cluster.
type Migrator struct {
	Options
	// Client must know the core kinds and fitout's.
	Client    client.Client
	Previewer *preview.Previewer
	// Progress gets a line for each change and each wait.
	Progress func(line string)

	namespaces map[string]*namespace
}

// eachCluster makes a report of each cluster's moves. A cluster with none is not listed.
func eachCluster(clusters []*clusterv1.Cluster, movesOf func(*clusterv1.Cluster) ([]Move, error)) (Report, error) {
	report := Report{Clusters: []ClusterReport{}}
	for _, c := range clusters {
		moves, err := movesOf(c)
		if err != nil {
			return report, err
		}
		if len(moves) > 0 {
			report.Clusters = append(report.Clusters, ClusterReport{Namespace: c.Namespace, Name: c.Name, Moves: moves})
		}
	}
	return report, nil
}

func (m *Migrator) say(format string, args ...any) { m.Progress(fmt.Sprintf(format, args...)) }

// obstacle is an error that stops only one cluster or set, and goes into the report. Any other error ends the run.
type obstacle string

func (o obstacle) Error() string { return string(o) }

func obstaclef(format string, args ...any) error { return obstacle(fmt.Sprintf(format, args...)) }

func isObstacle(err error) bool { return errors.As(err, new(obstacle)) }

// await polls for as long as check returns an obstacle. When time runs out, it returns the last one.
func (m *Migrator) await(ctx context.Context, subject string, check func() error) error {
	started := time.Now()
	var last error
	var told string
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		if last = check(); !isObstacle(last) {
			return true, last
		}
		waited := time.Since(started)
		if waited > m.Timeout {
			return true, obstaclef("after %s, %v", m.Timeout, last)
		}
		if waited > 2*time.Second && last.Error() != told {
			told = last.Error()
			m.say("%s: %s", subject, told)
		}
		return false, nil
	})
	if ctx.Err() != nil {
		return errors.New("interrupted; run the same command again to go on")
	}
	return err
}

// record reads a cluster's ClusterAddons. One that does not exist is empty.
func (m *Migrator) record(ctx context.Context, c *clusterv1.Cluster) (*v1alpha1.ClusterAddons, error) {
	record := &v1alpha1.ClusterAddons{}
	if err := m.Client.Get(ctx, preview.Key(c), record); err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("read ClusterAddons %s: %w", preview.Key(c), err)
	}
	return record, nil
}

// awaitRecord waits until a cluster's ClusterAddons passes a test.
func (m *Migrator) awaitRecord(ctx context.Context, c *clusterv1.Cluster, test func(*v1alpha1.ClusterAddons) error) error {
	return m.await(ctx, preview.Key(c).String(), func() error {
		record, err := m.record(ctx, c)
		if err != nil {
			return err
		}
		return test(record)
	})
}

// ready returns an obstacle unless each add-on is ready.
func ready(record *v1alpha1.ClusterAddons, addons ...string) error {
	for _, addon := range addons {
		status := record.Status.Addon(addon)
		switch {
		case status == nil || record.Status.ObservedGeneration != record.Generation:
			return unreported(addon)
		case status.State != v1alpha1.StateReady:
			return obstaclef("%s is %s: %s", addon, status.State, status.Message)
		}
	}
	return nil
}

func unreported(addon string) error {
	return obstaclef("the manager has not reported on %s; check that it runs and that the Cluster is not paused", addon)
}

// connect reaches a workload cluster as the manager does.
func (m *Migrator) connect(ctx context.Context, c *clusterv1.Cluster) (*workload.Client, error) {
	key := types.NamespacedName{Namespace: c.Namespace, Name: workload.KubeconfigSecret(c.Name)}
	var secret corev1.Secret
	if err := m.Client.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return nil, obstaclef("there is no kubeconfig in Secret %s; wait for the control plane", key)
	} else if err != nil {
		return nil, fmt.Errorf("read Secret %s: %w", key, err)
	}
	connection, err := workload.NewClient(secret.Data[workload.KubeconfigKey])
	if err != nil {
		return nil, obstaclef("the kubeconfig in Secret %s is refused: %v", key, err)
	}
	return connection, nil
}
