package convert

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

const kindBundle = string(fleet.KindBundle)

func isFleet(object *unstructured.Unstructured, kinds ...string) bool {
	return object.GroupVersionKind().Group == fleet.GroupVersion.Group && slices.Contains(kinds, object.GetKind())
}

// fleetObject is a Bundle, HelmApp or HelmOp being converted.
type fleetObject struct {
	*draft
	spec   fleetSpec
	labels labels.Set
	// resolvedVersion is the version that Fleet chose for the chart, in an object read from a cluster.
	resolvedVersion string
	clusters        []*clusterv1.Cluster

	// manifests are what all its add-ons run, beside their charts.
	manifests []manifest.Object
}

func (d *draft) readFleet(object *unstructured.Unstructured, clusters []*clusterv1.Cluster) *fleetObject {
	f := &fleetObject{draft: d, clusters: clusters}
	if reason := generatedBy(object, d.tree); reason != "" {
		d.abandoned, d.passedOver = true, true
		d.tell("passed over: %s", reason)
		return f
	}
	if !d.decodeSpec(object, &f.spec) {
		return f
	}
	f.labels = labels.Merge(object.GetLabels(), f.spec.Labels)
	f.resolvedVersion, _, _ = unstructured.NestedString(object.Object, "status", "version")
	d.chooseName()
	d.entry.Adopt, d.entry.Paused = true, f.spec.Paused
	f.reportUnsupported()
	if targets := f.readTargets(); !d.abandoned {
		f.buildParts(targets)
	}
	f.readRollout()
	d.guess(f.manifests, f.charts...)
	return f
}

// generatedBy says what generated an object, or "" if a person wrote it. A generated one needs no add-on.
func generatedBy(object *unstructured.Unstructured, tree *input.Tree) string {
	switch owner := object.GetLabels()[fleetapi.HelmAppLabel]; {
	case object.GetLabels()[v1alpha1.AddonLabel] != "":
		return "fitout wrote it"
	case object.GetKind() != kindBundle:
		return ""
	case strings.HasPrefix(object.GetName(), "fleet-agent-"):
		return "it is Fleet's own agent"
	case owner != "" && slices.ContainsFunc(tree.Others, func(o *unstructured.Unstructured) bool {
		return isFleet(o, "HelmApp", "HelmOp") && o.GetName() == owner && o.GetNamespace() == object.GetNamespace()
	}):
		return "Fleet made it from the HelmApp or HelmOp " + owner
	}
	return ""
}

func (f *fleetObject) reportUnsupported() {
	if f.spec.InsecureSkipTLSVerify {
		f.leaveOut("spec.insecureSkipTLSVerify is left out: fitout always verifies certificates; for a private CA, name a Secret with ca.crt in the step's helm.secret")
	}
	if f.spec.CreateNamespace != nil && !*f.spec.CreateNamespace {
		f.leaveOut("spec.createNamespace is left out: the release's namespace is created if it is missing")
	}
	if f.spec.ContentsID != "" {
		f.abandon("spec.contentsId says that its files are in an OCI registry; put them in spec.resources")
	}
	if f.spec.ValuesHash != "" {
		f.hold("its values are left out: spec.valuesHash says that they are in the Secret %s; put them in the Addon or in valuesFrom", f.key.Name)
	}
	if mode := f.spec.TargetCustomizationMode; mode != "" && mode != "FirstMatch" && len(f.spec.TargetRestrictions) > 0 {
		f.abandon("spec.targetCustomizationMode %s has no equivalent; write one target for each combination", mode)
	}
}

func (f *fleetObject) readRollout() {
	strategy, rollout := f.spec.RolloutStrategy, v1alpha1.Rollout{}
	if limit := strategy.MaxUnavailable; limit != nil && strings.TrimSuffix(limit.String(), "%") == "0" {
		f.leaveOut("spec.rolloutStrategy.maxUnavailable is left out: a rollout needs at least 1; to stop one, pause the AddonSet")
	} else {
		rollout.MaxInFlight = limit
	}
	for i, partition := range strategy.Partitions {
		selector := partition.ClusterSelector
		if selector == nil || partition != (fleetapi.BundleTargetRestriction{Name: partition.Name, ClusterSelector: selector}) ||
			slices.ContainsFunc(requirementsOf(selector), func(r labels.Requirement) bool { return fieldOf(r.Key()) != "" }) {
			f.leaveOut("spec.rolloutStrategy.partitions[%d] is left out: a wave selects by the Cluster's own labels alone; label those clusters and add a wave", i)
		} else if f.checkSelector(indexed("spec.rolloutStrategy.partitions", i)+".clusterSelector", selector) {
			rollout.Waves = append(rollout.Waves, v1alpha1.Wave{Name: cmp.Or(partition.Name, "partition-"+strconv.Itoa(i)), Selector: *selector})
		}
	}
	if rollout.MaxInFlight != nil || rollout.Waves != nil {
		f.set.Rollout = &rollout
	}
}

// readDependencies converts dependsOn. It runs last, because it needs the final names of the other add-ons.
func (f *fleetObject) readDependencies(all []*fleetObject) {
	for i, dependency := range f.spec.DependsOn {
		selector, err := metav1.LabelSelectorAsSelector(dependency.Selector)
		var names []string
		for _, other := range all {
			byName := dependency.Name == other.key.Name && other.key.Namespace == f.key.Namespace
			if other != f && !other.abandoned && (byName || dependency.Name == "" && err == nil && selector.Matches(other.labels)) {
				for part := range other.parts {
					names = append(names, other.partName(part))
				}
			}
		}
		if len(names) == 0 {
			wanted := cmp.Or(dependency.Name, metav1.FormatLabelSelector(dependency.Selector))
			f.leaveOut("spec.dependsOn[%d] is left out: %s is not among the converted objects; convert them together, or name an add-on in the Addon's dependsOn", i, wanted)
		}
		f.addon.DependsOn = withAll(f.addon.DependsOn, names...)
	}
	slices.Sort(f.addon.DependsOn)
}
