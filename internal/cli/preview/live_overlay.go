package preview

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// layered is a namespace's sources: the files', and behind them the live ones.
type layered struct {
	files  *library
	live   *store.Library
	addons map[string]*v1alpha1.AddonSpec
}

func layer(files *library, live *store.Library) layered {
	addons := maps.Clone(live.Addons())
	maps.Copy(addons, files.Addons())
	return layered{files, live, addons}
}

func (l layered) Addons() map[string]*v1alpha1.AddonSpec { return l.addons }

func (l layered) ConfigMap(name string) (map[string]string, error) {
	if data, err := l.files.ConfigMap(name); (data != nil || err != nil) && !l.files.sealed(revision.KindConfigMap, name).Found() {
		return data, err
	}
	return l.live.ConfigMap(name)
}

func (l layered) Secret(name string) (map[string][]byte, error) {
	if data, err := l.files.Secret(name); (data != nil || err != nil) && !l.files.sealed(revision.KindSecret, name).Found() {
		return data, err
	}
	return l.live.Secret(name)
}

// overlaid is a Cluster with the files applied.
type overlaid struct {
	cluster *clusterv1.Cluster
	// derive says that its provider objects have yet to be made or changed from its class.
	derive bool
}

// overlayCluster applies a Cluster from the files to the live one, which is nil if it is new.
func overlayCluster(live *overlaid, given *clusterv1.Cluster) (*overlaid, error) {
	if live == nil {
		return &overlaid{cluster: given, derive: true}, nil
	}
	now := live.cluster
	nowSpec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&now.Spec)
	if err != nil {
		return nil, err
	}
	givenSpec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&given.Spec)
	if err != nil {
		return nil, err
	}
	next := &overlaid{cluster: now.DeepCopy()}
	next.cluster.Spec = clusterv1.ClusterSpec{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(patched(nowSpec, givenSpec).(map[string]any), &next.cluster.Spec); err != nil {
		return nil, err
	}
	// Whoever wrote the spec wrote the file, apart from Cluster API, which fills in references.
	wroteSpec := func(entry metav1.ManagedFieldsEntry, owned ownedFields) bool {
		return entry.Manager != "capi-topology" && slices.ContainsFunc(slices.Collect(maps.Keys(givenSpec)), func(field string) bool { return owned.Spec["f:"+field] != nil })
	}
	next.cluster.Labels = applied(now.Labels, given.Labels, now.ManagedFields, "labels", wroteSpec)
	next.cluster.Annotations = applied(now.Annotations, given.Annotations, now.ManagedFields, "annotations", wroteSpec)
	before, after := now.Spec.Topology, next.cluster.Spec.Topology
	oldVariables, _, _ := unstructured.NestedFieldNoCopy(nowSpec, "topology", "variables")
	variables, _, _ := unstructured.NestedFieldNoCopy(givenSpec, "topology", "variables")
	if before.Version != after.Version || now.GetClassKey() != next.cluster.GetClassKey() || variables != nil && !within(variables, oldVariables, "variables") {
		next.derive, next.cluster.Status = true, clusterv1.ClusterStatus{}
		next.cluster.Spec.ControlPlaneRef, next.cluster.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{}, clusterv1.ContractVersionedObjectReference{}
	}
	return next, nil
}

// ownedFields is the part of a managedFields entry that matters here.
type ownedFields struct {
	Metadata map[string]map[string]any `json:"f:metadata"`
	Spec     map[string]any            `json:"f:spec"`
}

// isApply picks the writers that apply whole files.
func isApply(entry metav1.ManagedFieldsEntry, owned ownedFields) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "kubectl-client-side-apply" || len(owned.Spec) > 0 && entry.Manager == "helm"
}

// applied returns labels or annotations after an apply: a key that the file no longer has goes only if the file's writer set it.
func applied(live, given map[string]string, managed []metav1.ManagedFieldsEntry, field string, wroteFile func(metav1.ManagedFieldsEntry, ownedFields) bool) map[string]string {
	result := map[string]string{}
	maps.Copy(result, live)
	for _, entry := range managed {
		var owned ownedFields
		if entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) == nil && wroteFile(entry, owned) {
			maps.DeleteFunc(result, func(key, _ string) bool {
				return owned.Metadata["f:"+field]["f:"+key] != nil && key != clusterv1.ClusterNameLabel
			})
		}
	}
	maps.Copy(result, given)
	return result
}

// patched lays given over live. Where live has all that given says, it stays, with the defaults that were added to it.
func patched(live, given any) any {
	liveMap, isMap := live.(map[string]any)
	givenMap, alsoMap := given.(map[string]any)
	if !isMap || !alsoMap {
		return given
	}
	result := maps.Clone(liveMap)
	for key, value := range givenMap {
		if !within(value, liveMap[key], key) {
			result[key] = patched(liveMap[key], value)
		}
	}
	return result
}

// within reports whether live says all that given does.
func within(given, live any, field string) bool {
	switch typed := given.(type) {
	case map[string]any:
		liveMap, _ := live.(map[string]any)
		for key, value := range typed {
			if !within(value, liveMap[key], key) {
				return false
			}
		}
		return true
	case []any:
		liveList, _ := live.([]any)
		for i, item := range typed {
			// Cluster API adds the class's default variables, and reorders them.
			if field == "variables" && !slices.ContainsFunc(liveList, func(other any) bool { return within(item, other, "") }) ||
				field != "variables" && (len(liveList) != len(typed) || !within(item, liveList[i], "")) {
				return false
			}
		}
		return len(typed) > 0 || len(liveList) == 0 || field == "variables"
	}
	return given == live
}

// overlay reads provider objects with the files applied.
type overlay struct {
	live, files cluster.Reader
	// derived leaves out what a class will replace, and upgraded what still reports the old Kubernetes version.
	derived, upgraded bool
}

func (w *World) describeOverlaid(clusters map[string]*overlaid, objects overlay) func(*clusterv1.Cluster) cluster.View {
	return func(c *clusterv1.Cluster) cluster.View {
		reader := objects
		if reader.derived = clusters[Key(c).String()].derive; reader.derived {
			return cluster.Derive(c, reader, w.templater)
		}
		ref := c.Spec.ControlPlaneRef
		controlPlane := cluster.Ref{Group: ref.APIGroup, Kind: ref.Kind, Namespace: c.Namespace, Name: ref.Name}
		if given, _ := objects.files.Get(controlPlane); given != nil {
			live, _ := objects.live.Get(controlPlane) // Describe reports a failure
			reader.upgraded = live != nil && versionOf(given) != "" && versionOf(given) != versionOf(live)
		}
		if reader.upgraded {
			c = c.DeepCopy()
			c.Status = clusterv1.ClusterStatus{}
		}
		return cluster.Describe(c, reader)
	}
}

func versionOf(controlPlane *unstructured.Unstructured) string {
	version, _, _ := unstructured.NestedString(controlPlane.Object, "spec", "version")
	return version
}

func (o overlay) Get(ref cluster.Ref) (*unstructured.Unstructured, error) {
	given, _ := o.files.Get(ref) // an index has no errors
	live, err := o.live.Get(ref)
	switch {
	case given == nil:
		return live, err
	case live == nil || live.GetAPIVersion() != given.GetAPIVersion():
		return given, nil
	}
	merged := patched(live.Object, given.Object).(map[string]any)
	if merged["status"] = live.Object["status"]; o.upgraded || merged["status"] == nil {
		delete(merged, "status")
	}
	return &unstructured.Unstructured{Object: merged}, nil
}

func (o overlay) OfCluster(kind, namespace, name string) ([]*unstructured.Unstructured, error) {
	given, _ := o.files.OfCluster(kind, namespace, name)
	if o.derived || o.upgraded && kind == "Machine" {
		return given, nil
	}
	live, err := o.live.OfCluster(kind, namespace, name)
	var all []*unstructured.Unstructured
	for _, object := range live {
		if !slices.ContainsFunc(given, func(u *unstructured.Unstructured) bool { return u.GetName() == object.GetName() }) {
			all = append(all, object)
		}
	}
	for _, object := range given {
		merged, _ := o.Get(cluster.Ref{Group: clusterv1.GroupVersion.Group, Kind: kind, Namespace: namespace, Name: object.GetName()}) // the files have it
		all = append(all, merged)
	}
	return all, err
}
