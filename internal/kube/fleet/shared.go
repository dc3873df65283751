package fleet

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// A shared object has the content that its clusters have in common, and target entries with the rest.
// Its content never changes, since Fleet would deploy that on all of them at once. A cluster moves to another object instead.

const (
	// sharedStepLabel marks shared objects and their BundleDeployments. Its value is the step.
	sharedStepLabel = v1alpha1.Prefix + "shared-step"
	// familyAnnotation identifies the content. The name has too little of the hash to stop a tenant from forging it.
	familyAnnotation = v1alpha1.Prefix + "content"

	// groupSize bounds Fleet's pass over an object, which makes a request for each of its clusters.
	groupSize = 50
	// With these limits an object fits into etcd even if racing passes have filled it twice over.
	maxMemberBytes, maxCommonBytes = 8 << 10, 600 << 10
	// maxInlineBytes is the most of a cluster's own manifests that goes into its entry.
	maxInlineBytes = 4 << 10
)

// Share is a release as a part of a shared object.
type Share struct {
	// common has no targets, and no name until it is placed.
	common  Object
	cluster types.NamespacedName
	member  member
}

func (s *Share) family() string { return s.common.Annotations[familyAnnotation] }

func (s *Share) key() groupKey {
	return groupKey{Kind(s.common.Kind), types.NamespacedName{Namespace: s.common.Namespace, Name: s.common.Name}}
}

// name is that of the family's object with that number. It is stored on clusters, so it never changes.
func (s *Share) name(number int) string {
	return sharedPrefix(s.common.Labels[v1alpha1.AddonLabel], s.common.Labels[sharedStepLabel]) + s.family()[:8] + "-" + strconv.Itoa(number)
}

// sharedPrefix begins the name of each shared object of a step, so that the agent's marks show the step.
func sharedPrefix(addon, step string) string {
	return digest.Suffixed("fitout-"+addon+"-"+step, digest.Of(6, addon, step), 38) + "-"
}

// SharedObjectOf names the shared object of an add-on's last step that has one, or nothing. status may be nil.
func SharedObjectOf(status *v1alpha1.AddonStatus) string {
	if status == nil {
		return ""
	}
	for _, step := range slices.Backward(status.Steps) {
		if _, name, _ := strings.Cut(step.Object, "/"); strings.HasPrefix(name, sharedPrefix(status.Name, step.Name)) {
			return name
		}
	}
	return ""
}

// ShareOf splits a cluster's own object into what is common and what is not. It returns nil for one that is not to be shared.
func ShareOf(own *Object, request Request, release render.Release) *Share {
	// A HelmApp outlives its controller, and then no cluster could leave it.
	if own.Kind == string(KindHelmApp) || keepsGenerated(release) || hasSecretEdits(release) || len(release.Step) > validation.LabelValueMaxLength {
		return nil
	}
	spec := own.Spec
	small := len(spec.Resources) == 1 && spec.Resources[0].Encoding == "" && len(spec.Resources[0].Content) <= maxInlineBytes
	if release.Chart == nil && small && differsByCluster(request.Target) {
		spec.Resources = wrapperChart()
		spec.Helm.Values, _ = wrapperValues(release.Objects) // the same objects have just been written
	}
	// An entry can turn keepResources on and not off, so only the entries have it.
	entry := TargetSpec{KeepResources: true, CorrectDrift: spec.CorrectDrift, Diff: spec.Diff}
	entry.ClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: request.Fleet.LabelKey}}
	if len(spec.Helm.Values)+len(spec.Helm.ValuesFrom) > 0 {
		entry.Helm = &TargetHelm{Values: spec.Helm.Values, ValuesFrom: spec.Helm.ValuesFrom}
	}
	spec.Targets, spec.KeepResources, spec.CorrectDrift, spec.Diff, spec.ForceSyncGeneration = nil, false, nil, nil, 0
	spec.Helm.Values, spec.Helm.ValuesFrom = nil, nil

	labels := map[string]string{v1alpha1.AddonLabel: request.Revision.Entry.Name, sharedStepLabel: release.Step}
	if request.Fleet.Shard != "" {
		labels[ShardLabel] = request.Fleet.Shard
	}
	if spec.Labels != nil {
		spec.Labels = maps.Clone(labels)
		spec.Labels[fleetapi.CommitLabel] = neverEmpty
	}
	hash, size := spec.digest()
	// Sets of different namespaces belong to different people, and share nothing.
	family := digest.Of(32, hash, own.Kind, request.Target.RevisionNamespace, hashOf(labels), hashOf(spec.Helm.InstallOptions))
	share := &Share{
		common: Object{TypeMeta: own.TypeMeta, Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: own.Namespace, Labels: labels, Annotations: map[string]string{familyAnnotation: family, specAnnotation: hash},
		}},
		cluster: request.Cluster, member: memberOf(own, request.Fleet, entry),
	}
	if size > maxCommonBytes || len(encode(entry))+len(encode(share.member)) > maxMemberBytes {
		return nil
	}
	return share
}

// Gather returns the shared objects of clusters that all get their add-ons for the first time, in that order.
func Gather(shares []*Share) []*Object {
	var order []*Share
	joined := map[groupKey]members{}
	for _, share := range shares {
		for number := 0; share.common.Name == "" || len(joined[share.key()]) == groupSize; number++ {
			share.common.Name = share.name(number)
		}
		if joined[share.key()] == nil {
			joined[share.key()], order = members{}, append(order, share)
		}
		joined[share.key()][share.cluster] = put(share.member)(member{})
	}
	return seq.Map(order, func(first *Share) *Object { return joined[first.key()].with(first.common) })
}

// differsByCluster reports whether another cluster could get other content from the same revision.
func differsByCluster(t v1alpha1.Target) bool {
	return t.Inputs != "" && t.Inputs != "{}" || len(t.Overrides)+len(t.Patches)+len(t.ValuesFrom) > 0 || t.Sources != ""
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // all of it came from JSON
	return string(text)
}

func hashOf[T any](value T) string { return digest.Of(12, encode(value)) }
