package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// proxy is a HelmChartProxy and its HelmReleaseProxies, as they were last read. object is nil if only those are left.
type proxy struct {
	chartproxy.Proxy
	object   *unstructured.Unstructured
	releases []*releaseProxy
}

type releaseProxy struct {
	chartproxy.Release
	object *unstructured.Unstructured
}

func (r *releaseProxy) cluster() string { return chartproxy.ClusterOf(r.object) }

func (r *releaseProxy) helmRelease() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(r.Spec.Namespace, metav1.NamespaceDefault), Name: r.Spec.ReleaseName}
}

func (m *Migrator) proxies(ctx context.Context) ([]origin, error) {
	found, err := m.proxiesIn(ctx, m.Namespace)
	return seq.Map(found, func(p *proxy) origin { return p }), err
}

func (m *Migrator) proxiesIn(ctx context.Context, namespace string) (found []*proxy, _ error) {
	objects, err := m.list(ctx, resourceset.Group, chartproxy.Kind, client.InNamespace(namespace))
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		decoded, err := chartproxy.Decode[chartproxy.Proxy](object)
		if err != nil {
			return nil, err
		}
		found = append(found, &proxy{Proxy: decoded, object: object})
	}
	objects, err = m.list(ctx, resourceset.Group, chartproxy.ReleaseKind, client.InNamespace(namespace), client.HasLabels{chartproxy.Label})
	for _, object := range objects {
		decoded, err := chartproxy.Decode[chartproxy.Release](object)
		if err != nil {
			return nil, err
		}
		owner := goneProxy(decoded.Namespace, decoded.Labels[chartproxy.Label])
		if i := slices.IndexFunc(found, func(p *proxy) bool { return keyOf(p) == keyOf(owner) }); i >= 0 {
			owner = found[i]
		} else {
			found = append(found, owner)
		}
		owner.releases = append(owner.releases, &releaseProxy{decoded, object})
	}
	return found, err
}

func goneProxy(namespace, name string) *proxy {
	return &proxy{Proxy: chartproxy.Proxy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}}
}

// reread brings the proxy up to date.
func (p *proxy) reread(ctx context.Context, m *Migrator) error {
	all, err := m.proxiesIn(ctx, p.Namespace)
	if err != nil {
		return err
	}
	*p = *goneProxy(p.Namespace, p.Name)
	if i := slices.IndexFunc(all, func(fresh *proxy) bool { return fresh.Name == p.Name }); i >= 0 {
		*p = *all[i]
	}
	return nil
}

func (*proxy) kind() string { return chartproxy.Kind }

func (p *proxy) gone() bool { return p.object == nil && len(p.releases) == 0 }

func (p *proxy) releasesOn(c *clusterv1.Cluster) []*releaseProxy {
	return seq.Filter(p.releases, func(r *releaseProxy) bool { return r.Namespace == c.Namespace && r.cluster() == c.Name })
}

func (p *proxy) reaches(c *clusterv1.Cluster) bool {
	return p.Namespace == c.Namespace && (p.Selects(c.Labels) || p.object == nil && len(p.releasesOn(c)) > 0)
}

func (p *proxy) holds(c *clusterv1.Cluster) bool {
	return p.Holds(c.Labels, seq.Map(p.releasesOn(c), func(r *releaseProxy) chartproxy.Release { return r.Release }))
}

func (p *proxy) mayLeave(c *clusterv1.Cluster) error {
	releases := p.releasesOn(c)
	if len(releases) == 0 || releases[0].Spec.ReleaseName == "" {
		return obstaclef("CAAPH has not installed it on this cluster; wait for that, or see the conditions of %s %s", chartproxy.Kind, p.Name)
	}
	r := releases[0]
	pauser, paused := r.Annotations[clusterv1.PausedAnnotation]
	switch {
	case len(releases) > 1:
		return obstaclef("it has two HelmReleaseProxies, %s and %s; if a revert was interrupted, run that again", r.Name, releases[1].Name)
	case r.Stopped():
		return nil
	case r.DeletionTimestamp != nil || p.DeletionTimestamp != nil || p.object != nil && p.Reinstalls(r.Release):
		return obstaclef("CAAPH is deleting %s %s, which can uninstall the release; wait for that", chartproxy.ReleaseKind, r.Name)
	case paused && pauser != chartproxy.Pauser:
		return obstaclef("someone has paused %s %s; remove its annotation %s", chartproxy.ReleaseKind, r.Name, clusterv1.PausedAnnotation)
	}
	return nil
}

// running reads the last revision of a release, and returns an obstacle unless Helm has finished it.
func (m *Migrator) running(ctx context.Context, c *clusterv1.Cluster, r *releaseProxy) (workload.Revision, error) {
	connection, err := m.connect(ctx, c)
	if err != nil {
		return workload.Revision{}, err
	}
	defer connection.Close()
	last, err := connection.LastRevision(ctx, r.helmRelease())
	switch {
	case ctx.Err() != nil:
		return last, ctx.Err()
	case err != nil:
		return last, obstaclef("%v; check the route from here to the cluster", err)
	case last.Status != "deployed":
		return last, obstaclef("Helm release %s is %s; let CAAPH finish it, after --revert if it has been stopped", r.helmRelease(), cmp.Or(last.Status, "missing"))
	}
	return last, nil
}

// covered allows only a takeover of the very release that runs. No consent changes that.
func (*proxy) covered(d departure, releases []render.Release) ([]Object, error) {
	i := slices.IndexFunc(releases, func(r render.Release) bool {
		return r.Chart != nil && r.Namespace == d.running.Release.Namespace && r.Name == d.running.Release.Name
	})
	if i < 0 {
		return nil, obstaclef(`no add-on takes over Helm release %s; give a step that releaseName and namespace, as "fitout convert" does if its input has the HelmReleaseProxies`, d.running.Release)
	}
	if version := releases[i].Chart.Version; version != d.running.Version {
		return nil, obstaclef("the cluster runs version %s of the chart, and would get %s; set the version that runs on the entry or in an override, and leave helm.version out of the Addon", d.running.Version, version)
	}
	if releases[i].Incomplete {
		return nil, nil
	}
	return seq.Map(uncovered(d.running.Objects, objectsOf(releases)), func(o Object) Object {
		return Object{Object: o.Object, Fate: Differs, Reason: "the chart would no longer render it, so it would stay unmanaged"}
	}), nil
}

func (p *proxy) handOver(ctx context.Context, m *Migrator, c *clusterv1.Cluster, s *successor) error {
	r := p.releasesOn(c)[0]
	if err := m.stop(ctx, r); err != nil {
		return err
	}
	// CAAPH works on an object one pass at a time, so this also shows that no earlier pass is still running Helm.
	err := m.await(ctx, keyOf(c), func() error {
		if err := m.refresh(ctx, r); err != nil || r.Status.ObservedGeneration == r.Generation {
			return err
		}
		return obstaclef("CAAPH has not confirmed that %s %s is stopped; check that it runs", chartproxy.ReleaseKind, r.Name)
	})
	if err != nil {
		return err
	}
	if now, err := m.running(ctx, c, r); err != nil {
		return err
	} else if now.Number != s.running.Number {
		return obstaclef("CAAPH changed Helm release %s after it was compared, and is stopped now; run this again", r.helmRelease())
	}
	if err := m.patchMetadata(ctx, r.object, "annotations", chartproxy.TurnAnnotation, resourceset.Migrated); err != nil {
		return err
	}
	m.say("%s: has left %s %s", keyOf(c), chartproxy.Kind, p.Name)
	return nil
}

func (*proxy) settle(context.Context, *Migrator) error { return nil }

func (p *proxy) giveBack(ctx context.Context, m *Migrator, c *clusterv1.Cluster, move *Move) error {
	addons, err := m.convertedFrom(ctx, c, p)
	if err != nil {
		return err
	}
	move.Addons = append(move.Addons, addons...)
	releases := p.releasesOn(c)
	i := slices.IndexFunc(releases, func(r *releaseProxy) bool { return slices.Contains(r.Finalizers, chartproxy.StopFinalizer) })
	if i < 0 && p.holds(c) {
		return nil
	}
	if blocked := p.mayReturn(c); blocked != nil {
		return move.recordObstacle(blocked, Blocked)
	}
	if !render.IsExact(p.Spec.Version) && !p.Spec.Once() {
		move.Notes = append(move.Notes, "the HelmChartProxy names no exact version, so CAAPH upgrades to the newest that fits")
	}
	r := releases[i]
	switch {
	case !m.Apply:
		move.State = Pending
		return nil
	case r.DeletionTimestamp == nil:
		return m.unstop(ctx, r)
	case r.Annotations[chartproxy.TurnAnnotation] == resourceset.Migrated:
		if err := m.patchMetadata(ctx, r.object, "annotations", chartproxy.TurnAnnotation, resourceset.Returning); err != nil {
			return err
		}
	}
	if err := m.awaitLetGo(ctx, c, addons); err != nil {
		return err
	}
	if len(releases) == 1 {
		if err := p.stillMayReturn(ctx, m, c); err != nil {
			return err
		}
		if err := m.replace(ctx, p, r); err != nil {
			return err
		}
	}
	m.say("%s: back on %s %s", keyOf(c), chartproxy.Kind, p.Name)
	return m.unstop(ctx, r)
}

func (p *proxy) mayReturn(c *clusterv1.Cluster) error {
	switch {
	case p.object == nil || p.DeletionTimestamp != nil:
		return obstaclef("the HelmChartProxy is deleted; finish that with --retire")
	case p.Closed():
		return obstaclef("the HelmChartProxy is being retired; finish that with --retire, or remove its annotation %s", clusterv1.PausedAnnotation)
	case slices.ContainsFunc(p.releasesOn(c), func(r *releaseProxy) bool { return p.Reinstalls(r.Release) }):
		return obstaclef("the HelmChartProxy now names another repository, chart, release or namespace, so CAAPH would uninstall what runs; undo that edit")
	}
	return unpaused(c)
}

// stillMayReturn looks again after the waits, because CAAPH would uninstall a release that the proxy no longer wants.
func (p *proxy) stillMayReturn(ctx context.Context, m *Migrator, c *clusterv1.Cluster) error {
	clusters, err := m.clustersIn(ctx, c.Namespace)
	if err := cmp.Or(err, p.reread(ctx, m)); err != nil {
		return err
	}
	i := slices.IndexFunc(clusters, func(fresh *clusterv1.Cluster) bool { return fresh.Name == c.Name && p.reaches(fresh) })
	if i < 0 {
		return obstaclef("the HelmChartProxy no longer selects the cluster, so CAAPH would uninstall what runs; undo that edit")
	}
	return p.mayReturn(clusters[i])
}

// retire closes the proxy to new clusters, deletes it, and only then lets its HelmReleaseProxies go, so that it makes no new ones.
func (p *proxy) retire(ctx context.Context, m *Migrator, move *Move) error {
	if !p.Closed() {
		if err := m.patchMetadata(ctx, p.object, "annotations", clusterv1.PausedAnnotation, chartproxy.Pauser); err != nil {
			return err
		}
	}
	if err := p.stillMayRetire(ctx, m); err != nil {
		return err
	}
	if p.object != nil {
		if err := p.dropStrays(ctx, m); err != nil {
			return err
		}
		if tool := syncedBy(p); tool != "" && p.DeletionTimestamp == nil {
			move.State, move.Reason = Moving, fmt.Sprintf("%s would bring it back; remove it there, which uninstalls nothing now, and run this again", tool)
			return nil
		}
		if err := m.deleteUnseen(ctx, p.object, chartproxy.Finalizer); err != nil {
			return err
		}
		err := m.await(ctx, keyOf(p), func() error {
			// Deleted in the foreground, as by Argo CD, it stays until its HelmReleaseProxies have gone.
			if err := p.reread(ctx, m); err != nil || p.object == nil || slices.Equal(p.Finalizers, []string{metav1.FinalizerDeleteDependents}) {
				return err
			}
			return obstaclef("%s %s waits for its finalizers %v", chartproxy.Kind, p.Name, p.Finalizers)
		})
		if err := cmp.Or(err, p.stillMayRetire(ctx, m)); err != nil {
			return err
		}
	}
	for _, r := range p.releases {
		if err := m.drop(ctx, r); err != nil {
			return err
		}
	}
	m.say("retired %s %s. If it is in Git, remove it there before the next sync", chartproxy.Kind, keyOf(p))
	return nil
}

// stillMayRetire looks again, because CAAPH may just have taken a new cluster.
func (p *proxy) stillMayRetire(ctx context.Context, m *Migrator) error {
	if err := p.reread(ctx, m); err != nil {
		return err
	}
	return m.mayRetire(ctx, p)
}

// dropStrays removes the HelmReleaseProxies of clusters that the proxy no longer selects. Their releases stay.
func (p *proxy) dropStrays(ctx context.Context, m *Migrator) error {
	clusters, err := m.clustersIn(ctx, p.Namespace)
	for _, r := range p.releases {
		if err == nil && !slices.ContainsFunc(clusters, func(c *clusterv1.Cluster) bool { return c.Name == r.cluster() && p.reaches(c) }) {
			err = m.drop(ctx, r)
		}
	}
	return err
}

// syncedBy names the tool that has marked an object as its own, or is "".
func syncedBy(object metav1.Object) string {
	for _, mark := range [][2]string{
		{"objectset.rio.cattle.io/hash", "Fleet"}, {"kustomize.toolkit.fluxcd.io/name", "Flux"},
		{"argocd.argoproj.io/tracking-id", "Argo CD"}, {"argocd.argoproj.io/instance", "Argo CD"}, {helmRelease, "a Helm release"},
	} {
		if object.GetLabels()[mark[0]]+object.GetAnnotations()[mark[0]] != "" {
			return mark[1]
		}
	}
	return ""
}
