package migrate

import (
	"context"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/succession"
)

const calico = "calico"

// replacement is a built-in that can replace adopted manifests.
type replacement struct {
	name string
	// sign is an object by which those manifests are recognised.
	sign inventory.Ref
}

// replacements are in the order of their dependencies.
var replacements = []replacement{
	{"aws-ccm", inventory.Parse("apps/v1 DaemonSet kube-system/aws-cloud-controller-manager")},
	{calico, succession.CalicoWorkloads()[0]},
	{"aws-ebs-csi", inventory.Parse("apps/v1 Deployment kube-system/ebs-csi-controller")},
	{"azure-ccm", inventory.Parse("apps/v1 DaemonSet kube-system/cloud-node-manager")},
	{"azure-disk-csi", inventory.Parse("apps/v1 Deployment kube-system/csi-azuredisk-controller")},
	{"hcloud-ccm", inventory.Parse("apps/v1 Deployment kube-system/hcloud-cloud-controller-manager")},
	{"hcloud-csi", inventory.Parse("apps/v1 Deployment kube-system/hcloud-csi-controller")},
	// Other clouds use the name of its DaemonSet too.
	{"gcp-ccm", inventory.Parse("rbac.authorization.k8s.io/v1 Role kube-system/system::leader-locking-cloud-controller-manager")},
}

// ToCatalog says what it takes for a built-in to replace each adopted add-on. The manager makes the move once a set gives the
// built-in instead; with Apply this waits for that, and passes on the consent to recreate.
func (m *Migrator) ToCatalog(ctx context.Context, only []string) (Report, error) {
	clusters, err := m.chosenClusters(ctx)
	if err != nil {
		return Report{}, err
	}
	halted := false
	return eachCluster(clusters, func(c *clusterv1.Cluster) (moves []Move, _ error) {
		for _, r := range replacements {
			if len(only) > 0 && !slices.Contains(only, r.name) {
				continue
			}
			move, err := m.moveToCatalog(ctx, c, r, m.Apply && !halted)
			if err != nil {
				return nil, err
			}
			if move != nil {
				moves, halted = append(moves, *move), halted || move.State == Failed
			}
		}
		return moves, nil
	})
}

// Builtins names the built-ins that ToCatalog knows.
func Builtins() []string {
	return seq.Map(replacements, func(r replacement) string { return r.name })
}

// moveToCatalog returns nil if the cluster has nothing that the built-in replaces.
func (m *Migrator) moveToCatalog(ctx context.Context, c *clusterv1.Cluster, r replacement, apply bool) (*Move, error) {
	record, err := m.record(ctx, c)
	if err != nil {
		return nil, err
	}
	move := &Move{Builtin: r.name, Addons: []string{}, State: Pending}
	old := slices.IndexFunc(record.Spec.Addons, func(a v1alpha1.Assignment) bool { return a.Name != r.name && succession.Holds(a, r.sign) })
	own := record.Spec.Addon(r.name)
	adopted := own != nil && own.Adopt && own.Removal == "" && len(own.Releases) > 0
	if !adopted && old < 0 {
		return nil, nil
	}
	n, err := m.namespace(ctx, c.Namespace)
	if err != nil {
		return nil, err
	}
	switch {
	case slices.ContainsFunc(n.Addons, func(a v1alpha1.Addon) bool {
		return a.Name == r.name && a.Annotations[resourceset.FromAnnotation] != ""
	}):
		move.State, move.Reason = Blocked, "the converted Addon "+r.name+" hides the built-in; give it and its entry another name"
	case adopted:
		move.State = Migrated
		err = move.recordObstacle(ready(record, r.name), Moving)
	default:
		move.Addons = []string{record.Spec.Addons[old].Name}
		err = move.recordObstacle(m.examineBuiltin(ctx, c, r, record.Spec.Addons[old], move), Blocked)
	}
	if err != nil || !apply || move.State == Blocked {
		return move, err
	}
	if len(move.Having(Recreated)) > 0 {
		err = m.consent(ctx, c, r.name, true)
	}
	if err == nil {
		move.State, move.Reason = Migrated, ""
		err = m.awaitRecord(ctx, c, func(record *v1alpha1.ClusterAddons) error { return ready(record, r.name) })
	}
	if err == nil {
		m.say("%s: %s is ready", keyOf(c), r.name)
		err = m.consent(ctx, c, r.name, false)
	}
	return move, move.recordObstacle(err, Failed)
}

// consent gives or withdraws the manager's permission to recreate an add-on's workloads.
// The manager deletes them itself, so that they are gone only when it can create the new ones at once.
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
