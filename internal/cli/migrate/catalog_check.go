package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/succession"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// suggestedEntry is what should stand in the old add-on's place.
func suggestedEntry(builtin, calicoVersion string) v1alpha1.Entry {
	entry := v1alpha1.Entry{Name: builtin, Controls: v1alpha1.Controls{Adopt: true}}
	if builtin == calico {
		entry.Values = &runtime.RawExtension{Raw: []byte(`{"installation":{"cni":null,"calicoNetwork":null}}`)}
		entry.Version = calicoVersion
	}
	return entry
}

// swap replaces the old add-on's entry in a copy of its set, to preview the edit that the user will make.
// It reports whether the set still had that entry.
func swap(tree *input.Tree, old v1alpha1.Assignment, entry v1alpha1.Entry) bool {
	for i := range tree.Sets {
		j := slices.IndexFunc(tree.Sets[i].Spec.Addons, func(e v1alpha1.Entry) bool { return e.Name == old.Name })
		if j >= 0 && keyOf(&tree.Sets[i]) == old.Set {
			tree.Sets[i] = *tree.Sets[i].DeepCopy()
			tree.Sets[i].Spec.Addons[j] = entry
			return true
		}
	}
	return false
}

func (m *Migrator) examineBuiltin(ctx context.Context, c *clusterv1.Cluster, r replacement, old v1alpha1.Assignment, move *Move) error {
	if err := m.mayDrop(ctx, c, old); err != nil {
		return err
	}
	connection, err := m.connect(ctx, c)
	if err != nil {
		return err
	}
	defer connection.Close()
	network, err := runningCalico(ctx, connection, r)
	if err != nil {
		return err
	}
	entry := suggestedEntry(r.name, network.Version)
	if obstacles := network.Obstacles(); len(obstacles) > 0 { // no entry could remove these, so they come first
		return obstaclef("%s", strings.Join(obstacles, "; also, "))
	}
	swapped := false
	result, err := m.preview(ctx, c, func(tree *input.Tree) { swapped = old.Removal == "" && swap(tree, old, entry) })
	if err != nil {
		return err
	}
	text, _ := json.Marshal(entry) // its values are JSON
	decision := result.Plan.Addon(r.name)
	if decision == nil {
		return obstaclef("no AddonSet gives %s to this cluster; add the entry %s", r.name, text)
	}
	if err := deliverable(r.name, decision); err != nil {
		return err
	}
	move.Notes = decision.Warnings
	rendered := objectsOf(result.Releases[r.name])
	network.Version = decision.Target.Version
	network.Installation, _ = succession.Installation(rendered)
	if obstacles := network.Obstacles(); len(obstacles) > 0 {
		return obstaclef("%s", strings.Join(obstacles, "; also, "))
	}
	if move.Objects, err = m.inspectBuiltin(ctx, connection, result.Releases[r.name], old); err != nil {
		return err
	}
	if swapped {
		move.Reason = "in AddonSet " + old.Set + ", replace the entry " + old.Name + " with " + string(text)
	}
	return m.checkCatalogMove(*move)
}

// checkCatalogMove returns an obstacle unless the move can go ahead. If move.Reason is set, it names an edit
// that the user has still to make to the set.
func (m *Migrator) checkCatalogMove(move Move) error {
	if err := checkObjects(move, true); err != nil {
		return err
	}
	if names := move.Having(Recreated); len(names) > 0 && !m.Recreate {
		return obstaclef("%s", strings.TrimSuffix(words.Some(names)+" must be deleted and created anew, which restarts their pods; pass --recreate to allow that; "+move.Reason, "; "))
	}
	if move.Reason != "" && m.Apply {
		return obstacle(move.Reason)
	}
	return nil
}

// mayDrop returns an obstacle if taking the old add-on out of its set would do harm.
func (m *Migrator) mayDrop(ctx context.Context, c *clusterv1.Cluster, old v1alpha1.Assignment) error {
	if old.RemovalPolicy == v1alpha1.RemovalUninstall && old.Removal != v1alpha1.RemovalKept {
		return obstaclef("dropping %s would uninstall it; first set its removalPolicy to Keep in AddonSet %s", old.Name, old.Set)
	}
	n, err := m.namespace(ctx, c.Namespace)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(n.Addons, func(addon v1alpha1.Addon) bool { return addon.Name == old.Name }); i >= 0 && chartproxy.ConvertedFrom(&n.Addons[i]) != "" {
		p := goneProxy(c.Namespace, chartproxy.ConvertedFrom(&n.Addons[i]))
		if err := p.reread(ctx, m); err != nil || p.reaches(c) {
			return cmp.Or(err, obstaclef("HelmChartProxy %s could not take the built-in back; first retire it with --retire", p.Name))
		}
	}
	sets, err := m.resourceSetsIn(ctx, c.Namespace)
	for _, set := range sets {
		if set.Selects(c.Labels) && slices.Contains(n.successorOf(set).addons, old.Name) {
			return obstaclef("ClusterResourceSet %s could not take the built-in back; first retire it with --retire", set.Name)
		}
	}
	return err
}

// runningCalico reads the Calico that runs, for a move to the same version. For another built-in the result is empty.
func runningCalico(ctx context.Context, connection *workload.Client, r replacement) (succession.Calico, error) {
	var network succession.Calico
	if r.name != calico {
		return network, nil
	}
	var err error
	if network.Running, err = connection.GetAll(ctx, succession.CalicoWorkloads()); err != nil {
		return network, obstaclef("%v; check the route from here to the cluster", err)
	}
	if addon, _, ok := bundles.Get(calico); ok && network.Running[0] != nil {
		network.Version, network.Offered = succession.CalicoVersion(network.Running[0]), addon.Spec.Versions
	}
	return network, nil
}

func (m *Migrator) inspectBuiltin(ctx context.Context, connection *workload.Client, releases []render.Release, old v1alpha1.Assignment) ([]Object, error) {
	owners := seq.Map(old.Releases, func(release v1alpha1.Release) string { return release.Name })
	objects, err := m.inspect(ctx, connection, releases, owners...)
	if err != nil {
		return nil, err
	}
	var taken []inventory.Ref
	for i, object := range objectsOf(releases) {
		if strings.HasPrefix(objects[i].Reason, immutableReason) && object.IsWorkload() && succession.Holds(old, object.Ref) {
			objects[i].Fate = Recreated
		}
		taken = append(taken, object.Ref)
	}
	for _, ref := range inventory.Of(succession.Without(old.Releases, taken)...) {
		objects = append(objects, Object{Object: ref.Describe(), Fate: LeftOver})
	}
	return objects, nil
}
