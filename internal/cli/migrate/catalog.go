package migrate

import (
	"context"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/succession"
)

const calico = "calico"

// heir is a built-in, and the workload by which the manifests that it replaces are known.
type heir struct {
	name string
	sign inventory.Ref
}

// heirs are in the order of their dependencies.
func heirs() []heir {
	return []heir{
		{"aws-ccm", inventory.Parse("apps/v1 DaemonSet kube-system/aws-cloud-controller-manager")},
		{calico, succession.CalicoWorkloads()[0]},
		{"aws-ebs-csi", inventory.Parse("apps/v1 Deployment kube-system/ebs-csi-controller")},
	}
}

// ToCatalog says what it takes for a built-in to replace each adopted add-on. The manager makes the move once a set gives the
// built-in instead; with Apply this waits for that, and passes on the consent to recreate.
func (m *Migrator) ToCatalog(ctx context.Context, only []string) (Report, error) {
	report := Report{Clusters: []ClusterReport{}}
	clusters, err := m.chosenClusters(ctx)
	if err != nil {
		return report, err
	}
	halted := false
	for _, c := range clusters {
		result := ClusterReport{Namespace: c.Namespace, Name: c.Name}
		for _, h := range heirs() {
			if len(only) > 0 && !slices.Contains(only, h.name) {
				continue
			}
			move, err := m.moveToCatalog(ctx, c, h, m.Apply && !halted)
			if err != nil {
				return report, err
			}
			if move != nil {
				result.Moves, halted = append(result.Moves, *move), halted || move.State == Failed
			}
		}
		if len(result.Moves) > 0 {
			report.Clusters = append(report.Clusters, result)
		}
	}
	return report, nil
}

// Builtins names the built-ins that ToCatalog knows.
func Builtins() []string {
	var names []string
	for _, h := range heirs() {
		names = append(names, h.name)
	}
	return names
}

// moveToCatalog returns nil if the cluster has nothing that the built-in replaces.
func (m *Migrator) moveToCatalog(ctx context.Context, c *clusterv1.Cluster, h heir, apply bool) (*Move, error) {
	record, err := m.record(ctx, c)
	if err != nil {
		return nil, err
	}
	move := &Move{Builtin: h.name, Addons: []string{}, State: Pending}
	old := slices.IndexFunc(record.Spec.Addons, func(a v1alpha1.Assignment) bool { return a.Name != h.name && succession.Holds(a, h.sign) })
	switch own := record.Spec.Addon(h.name); {
	case own != nil && own.Adopt && own.Removal == "" && len(own.Releases) > 0:
		move.State = Migrated
		err = move.settle(ready(record, h.name), Moving)
	case old >= 0:
		move.Addons = []string{record.Spec.Addons[old].Name}
		err = move.settle(m.examineHeir(ctx, c, h, record.Spec.Addons[old], move), Blocked)
	default:
		return nil, nil
	}
	if err != nil || !apply || move.State == Blocked {
		return move, err
	}
	if len(move.Having(Recreated)) > 0 {
		err = m.consent(ctx, c, h.name, true)
	}
	if err == nil {
		move.State, move.Reason = Migrated, ""
		err = m.awaitRecord(ctx, c, func(record *v1alpha1.ClusterAddons) error { return ready(record, h.name) })
	}
	if err == nil {
		m.say("%s: %s is ready", keyOf(c), h.name)
		err = m.consent(ctx, c, h.name, false)
	}
	return move, move.settle(err, Failed)
}

// consent lets the manager recreate workloads. It deletes them itself, at the moment when it can create them.
func (m *Migrator) consent(ctx context.Context, c *clusterv1.Cluster, addon string, given bool) error {
	addons := succession.MayRecreate(c.Annotations)
	if slices.Contains(addons, addon) == given {
		return nil
	}
	if addons = slices.DeleteFunc(addons, func(name string) bool { return name == addon }); given {
		addons = append(addons, addon)
	}
	return m.patchCluster(ctx, c, "annotations", succession.RecreateAnnotation, strings.Join(addons, ","))
}
