// Package chartproxy says whose turn it is on a cluster: fitout's, or that of a HelmChartProxy of CAAPH's.
// The controller and "fitout migrate" share it.
//
// No pause stops CAAPH: it works on a paused object whenever it restarts or the Cluster is resumed. It does leave alone
// a HelmReleaseProxy that is being deleted and lacks its finalizer, and makes no other while that one exists.
// So migrate keeps the HelmReleaseProxy of a cluster that has left in that state, with a finalizer of its own.
package chartproxy

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

// CAAPH's names. Its kinds are in the group of ClusterResourceSet.
const (
	Kind             = "HelmChartProxy"
	ReleaseKind      = "HelmReleaseProxy"
	Finalizer        = "helmchartproxy.addons.cluster.x-k8s.io"
	ReleaseFinalizer = "helmreleaseproxy.addons.cluster.x-k8s.io"
	// Label is on a HelmReleaseProxy, and names its HelmChartProxy.
	Label = ReleaseFinalizer + "/helmchartproxy-name"
)

// What migrate writes.
const (
	// StopFinalizer keeps a deleted HelmReleaseProxy in place.
	StopFinalizer = v1alpha1.Prefix + "stopped"
	// TurnAnnotation is on a stopped HelmReleaseProxy. It holds resourceset.Migrated or resourceset.Returning.
	TurnAnnotation = v1alpha1.Prefix + "migrated"
	// Pauser is the value of the pause annotation that migrate sets.
	Pauser = "fitout-migrate"
)

// ConvertedFrom names the HelmChartProxy that an Addon or AddonSet was converted from, or is "".
func ConvertedFrom(object metav1.Object) string {
	if name, ok := strings.CutPrefix(object.GetAnnotations()[resourceset.FromAnnotation], Kind+"/"); ok {
		return name
	}
	return ""
}

// ClusterOf names the cluster of a HelmReleaseProxy, and is "" for any other object.
func ClusterOf(object *unstructured.Unstructured) string {
	if object.GetKind() != ReleaseKind {
		return ""
	}
	return object.GetLabels()[clusterv1.ClusterNameLabel]
}

// Chart is what the two kinds say alike.
type Chart struct {
	RepoURL           string `json:"repoURL"`
	ChartName         string `json:"chartName"`
	Version           string `json:"version"`
	ReleaseName       string `json:"releaseName"`
	Namespace         string `json:"namespace"`
	ReconcileStrategy string `json:"reconcileStrategy"`
}

// Once reports whether CAAPH neither upgrades nor uninstalls what it has installed.
func (c Chart) Once() bool { return c.ReconcileStrategy == "InstallOnce" }

// Proxy is a HelmChartProxy.
type Proxy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Chart           `json:",inline"`
		ClusterSelector *metav1.LabelSelector `json:"clusterSelector"`
	} `json:"spec"`
}

// Release is a HelmReleaseProxy.
type Release struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              Chart `json:"spec"`
	Status            struct {
		ObservedGeneration int64 `json:"observedGeneration"`
	} `json:"status"`
}

// Decode reads either kind.
func Decode[T Proxy | Release](object *unstructured.Unstructured) (decoded T, _ error) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &decoded); err != nil {
		return decoded, fmt.Errorf("read %s %s/%s: %w", object.GetKind(), object.GetNamespace(), object.GetName(), err)
	}
	return decoded, nil
}

// Selects matches as CAAPH does: an empty selector matches everything. The zero Proxy, which is none, matches nothing.
func (p Proxy) Selects(clusterLabels map[string]string) bool {
	selector, err := metav1.LabelSelectorAsSelector(p.Spec.ClusterSelector)
	return err == nil && selector.Matches(labels.Set(clusterLabels))
}

// Closed reports whether the proxy takes no more clusters, because its retirement or deletion has begun.
func (p Proxy) Closed() bool {
	return p.Spec.ClusterSelector == nil || p.DeletionTimestamp != nil || p.Annotations[clusterv1.PausedAnnotation] == Pauser
}

// Holds reports whether a cluster is still the proxy's, given the HelmReleaseProxies that the two have in common.
func (p Proxy) Holds(clusterLabels map[string]string, releases []Release) bool {
	if len(releases) == 0 {
		return p.Selects(clusterLabels) && !p.Closed()
	}
	return slices.ContainsFunc(releases, func(r Release) bool { return !r.Stopped() || r.Annotations[TurnAnnotation] != resourceset.Migrated })
}

// Reinstalls reports whether CAAPH would uninstall a release, because the proxy has come to name another.
func (p Proxy) Reinstalls(r Release) bool {
	had, wanted := r.Spec, p.Spec.Chart
	if r.Annotations[ReleaseFinalizer+"/is-release-name-generated"] == "true" {
		had.ReleaseName = ""
	}
	had.Version, had.ReconcileStrategy = wanted.Version, wanted.ReconcileStrategy
	return !wanted.Once() && had != wanted
}

// Stopped reports whether CAAPH can no longer begin anything on the release. Nobody can add a finalizer to a deleted object.
func (r Release) Stopped() bool {
	return r.DeletionTimestamp != nil && slices.Contains(r.Finalizers, StopFinalizer) && !slices.Contains(r.Finalizers, ReleaseFinalizer)
}
