package migrate

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/convert"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

func (p *proxy) successor(ctx context.Context, m *Migrator, n *namespace, c *clusterv1.Cluster) (*successor, error) {
	if (c == nil || !p.holds(c)) && n.hasSuccessor(p) {
		return &successor{addons: n.convertedFrom(p)}, nil
	}
	if err := n.readSecretsOf(ctx, m, p); err != nil || c == nil {
		return n.successorOfProxy(p, "", workload.Revision{}), err
	}
	var running workload.Revision
	err := p.mayLeave(c)
	if err == nil {
		running, err = m.running(ctx, c, p.releasesOn(c)[0])
	}
	if isObstacle(err) {
		return &successor{addons: n.convertedFrom(p), fault: err}, nil
	}
	return n.successorOfProxy(p, c.Name, running), err
}

func (n *namespace) hasSuccessor(p *proxy) bool {
	return slices.ContainsFunc(n.Sets, (&successor{addons: n.convertedFrom(p)}).isGivenBy)
}

// successorOfProxy is successorOf for a HelmChartProxy. Given a cluster, it keeps the release's name and version there.
// For that it adds to converted objects that exist, but only if nobody else writes them: a sync would undo it.
func (n *namespace) successorOfProxy(p *proxy, cluster string, running workload.Revision) *successor {
	s := &successor{addons: n.convertedFrom(p), running: running}
	existing := n.hasSuccessor(p)
	var converted convert.Result
	if p.object != nil {
		converted = n.convertProxy(p, running.Version)
	}
	switch {
	case !existing && p.object == nil:
		s.fault = obstaclef(`the HelmChartProxy is gone; apply what "fitout convert" prints for it`)
	case !existing:
		s.adopt(n, p, converted)
		for i := range s.newSets {
			pin(p, &s.newSets[i], converted.Addons, cluster, running)
		}
	default:
		s.extend(n, p, converted, cluster)
	}
	return s
}

// varies reports whether a proxy's clusters may run different versions.
func (p *proxy) varies() bool { return !render.IsExact(p.Spec.Version) || p.Spec.Once() }

// convertProxy puts the version on the entry if it varies, so that an override can change it.
func (n *namespace) convertProxy(p *proxy, running string) convert.Result {
	tree, object, options := n.Tree, p.object.DeepCopy(), convert.Options{}
	// A cluster that has no release yet must not hold up the others. Its name is added when its turn comes.
	delete(object.Object, "status")
	tree.Live = true
	for _, r := range p.releases {
		if r.Spec.ReleaseName != "" {
			tree.Others = append(tree.Others, r.object)
		}
	}
	if running != "" && !render.IsExact(p.Spec.Version) {
		options.ChartVersions = map[string]string{keyOf(p): running}
	}
	result := convert.ChartProxy(object, &tree, options)
	for i := range result.Addons {
		if step := &result.Addons[i].Spec.Steps[0]; p.varies() {
			helm := *step.Helm
			result.Sets[0].Spec.Addons[i].Version, helm.Version = helm.Version, ""
			step.Helm = &helm
		}
	}
	return result
}

// pin overrides the version for a cluster that runs another than its entry has.
func pin(p *proxy, set *v1alpha1.AddonSet, addons []v1alpha1.Addon, cluster string, running workload.Revision) {
	for _, addon := range addons {
		i := slices.IndexFunc(set.Spec.Addons, func(entry v1alpha1.Entry) bool { return entry.Name == addon.Name })
		if i < 0 || cluster == "" || !p.varies() || addon.Spec.Steps[0].ReleaseName != running.Release.Name {
			continue
		}
		entry := &set.Spec.Addons[i]
		for j := range entry.Overrides {
			override := &entry.Overrides[j]
			if override.Version == running.Version && slices.Contains(override.ClusterNames, cluster) {
				return
			}
			override.ClusterNames = slices.DeleteFunc(override.ClusterNames, func(name string) bool { return name == cluster })
		}
		entry.Overrides = slices.DeleteFunc(entry.Overrides, func(o v1alpha1.Override) bool { return len(o.ClusterNames) == 0 })
		if j := slices.IndexFunc(entry.Overrides, func(o v1alpha1.Override) bool { return o.Version == running.Version }); j >= 0 {
			entry.Overrides[j].ClusterNames = append(entry.Overrides[j].ClusterNames, cluster)
		} else if entry.Version != running.Version {
			entry.Overrides = append(entry.Overrides, v1alpha1.Override{ClusterNames: []string{cluster}, Version: running.Version})
		}
	}
}

// extend adds what a cluster that came after the conversion needs. It carries no later edit of the proxy to the clusters that have left.
func (s *successor) extend(n *namespace, p *proxy, converted convert.Result, cluster string) {
	before := &n.Sets[slices.IndexFunc(n.Sets, s.isGivenBy)]
	addons := seq.Filter(n.Addons, func(addon v1alpha1.Addon) bool { return slices.Contains(s.addons, addon.Name) })
	if !onlyMigrateWrites(before) || slices.ContainsFunc(addons, func(addon v1alpha1.Addon) bool { return !onlyMigrateWrites(&addon) }) {
		return
	}
	set := before.DeepCopy()
	for i, addon := range converted.Addons {
		if converted.LeftOut() {
			break
		}
		switch j := slices.IndexFunc(addons, func(old v1alpha1.Addon) bool { return old.Name == addon.Name }); {
		case j < 0:
			s.addons, s.newAddons, addons = append(s.addons, addon.Name), append(s.newAddons, addon), append(addons, addon)
		case addons[j].Spec.Skip != addon.Spec.Skip:
			addons[j].Spec.Skip = addon.Spec.Skip
			s.newAddons = append(s.newAddons, addons[j])
		}
		if !slices.ContainsFunc(set.Spec.Addons, func(entry v1alpha1.Entry) bool { return entry.Name == addon.Name }) {
			set.Spec.Addons = append(set.Spec.Addons, converted.Sets[0].Spec.Addons[i])
		}
	}
	if pin(p, set, addons, cluster, s.running); !equality.Semantic.DeepEqual(set.Spec, before.Spec) {
		s.newSets = append(s.newSets, *set)
	}
}

func onlyMigrateWrites(object metav1.Object) bool {
	writers := seq.Filter(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "" })
	return len(writers) > 0 && !slices.ContainsFunc(writers, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != fieldManager })
}

// convertedFrom names the Addons that came from a proxy.
func (n *namespace) convertedFrom(p *proxy) (names []string) {
	for i := range n.Addons {
		if chartproxy.ConvertedFrom(&n.Addons[i]) == p.Name {
			names = append(names, n.Addons[i].Name)
		}
	}
	return names
}

// convertedFrom names those that a cluster does not skip.
func (m *Migrator) convertedFrom(ctx context.Context, c *clusterv1.Cluster, p *proxy) ([]string, error) {
	n, err := m.namespace(ctx, c.Namespace)
	if err != nil {
		return nil, err
	}
	record, err := m.record(ctx, c)
	return serving(p, n.convertedFrom(p), skippedIn(record)), err
}

// serving leaves out the Addons that are for other clusters' release names, unless none would be left.
func serving(from origin, addons []string, skipped func(addon string) bool) []string {
	if left := slices.DeleteFunc(slices.Clone(addons), skipped); len(left) > 0 && from.kind() == chartproxy.Kind {
		return left
	}
	return addons
}

// skippedIn counts an Addon that no set gives yet, as after an interrupted run.
func skippedIn(record *v1alpha1.ClusterAddons) func(string) bool {
	return func(addon string) bool {
		status := record.Status.Addon(addon)
		return status == nil && record.Spec.Addon(addon) == nil || status != nil && status.State == v1alpha1.StateSkipped
	}
}

// readSecretsOf adds the Secrets with which a proxy reaches its repository.
func (n *namespace) readSecretsOf(ctx context.Context, m *Migrator, p *proxy) error {
	if p.object == nil {
		return nil
	}
	for field, ref := range map[string]string{"credentials": "secret", "tlsConfig": "caSecret"} {
		name, _, _ := unstructured.NestedString(p.object.Object, "spec", field, ref, "name")
		if name == "" || slices.ContainsFunc(n.Secrets, func(secret corev1.Secret) bool { return secret.Name == name }) {
			continue
		}
		if err := appendFound(ctx, m.Client, types.NamespacedName{Namespace: p.Namespace, Name: name}, &n.Secrets); err != nil {
			return fmt.Errorf("read Secret %s/%s: %w", p.Namespace, name, err)
		}
	}
	return nil
}
