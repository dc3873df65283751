package fleet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Annotations on fitout's Fleet objects.
const (
	stepAnnotation = v1alpha1.Prefix + "step"
	// versionAnnotation lets a cluster keep its version when its ClusterAddons is lost.
	versionAnnotation = v1alpha1.Prefix + "version"
	// sourcesAnnotation does the same for its copy of the cluster's own data.
	sourcesAnnotation = v1alpha1.Prefix + "sources"
	// namespaceAnnotation has what fitout has set on the release's Namespace, so that a later revision can take that away.
	namespaceAnnotation = v1alpha1.Prefix + "namespace-metadata"
	// optionsAnnotation identifies the settings, other than the target, that the object was built with.
	optionsAnnotation = v1alpha1.Prefix + "options"
	// specAnnotation is a hash of the spec as written, which shows an edit without keeping or rendering the content.
	specAnnotation = v1alpha1.Prefix + "spec"
	// clusterUIDAnnotation tells a Cluster from an earlier one of the same name.
	clusterUIDAnnotation = v1alpha1.Prefix + "cluster-uid"
)

// maxObjectBytes is a little under what etcd accepts, to leave room for Fleet's status.
const maxObjectBytes = 1400 << 10

// neverEmpty, as the commit of a chart's Bundle, keeps the agent from installing that Bundle without its chart.
// Fleet 0.13 renamed the field that says "download it", so an upgrade leaves such a Bundle empty, and the agent would
// delete all that the release has. For a Bundle with no chart the agent makes one up, with the commit's first twelve
// characters in its version, and Helm refuses a version with an underscore.
const neverEmpty = "never_empty_release"

// Request is one add-on for one cluster.
type Request struct {
	Cluster types.NamespacedName
	// ClusterUID is empty offline.
	ClusterUID types.UID
	Fleet      Target
	Revision   *revision.Revision
	Target     v1alpha1.Target
	// Once turns drift repair off.
	Once bool
	// HelmKind is what a chart that the cluster can pull becomes.
	HelmKind Kind
	// MirrorURL replaces every chart's repository.
	MirrorURL string
	// Redeploy is set, to a number not used before, when the content being replaced never applied. It may have been
	// applied in part, and on a return to the content before it the agent would otherwise see nothing to do.
	Redeploy int64
	// ValuesNamespace is where Secret values are read on the cluster. The default is kube-system.
	ValuesNamespace string
}

// Options identifies the settings whose change rewrites an object that is at its target. HelmKind is not among them:
// a change of kind waits for the next change of content.
func (r Request) Options() string {
	return digest.Of(12, r.Fleet.Name, r.Fleet.LabelKey, r.Fleet.LabelValue, r.Fleet.Shard, strconv.FormatBool(r.Once), r.MirrorURL)
}

func (r Request) valuesNamespace() string { return cmp.Or(r.ValuesNamespace, metav1.NamespaceSystem) }

// Delivery is what takes one release to a cluster.
type Delivery struct {
	Object *Object
	// share, if not nil, is written in place of Object.
	share *Share
	// Values, if not nil, must be on the cluster before Object is written: in the request's ValuesNamespace, in that Secret, under that Key.
	Values      []byte
	Secret, Key string
	// Patched, if not nil, must be there too: in the Secret of that name with PatchedSuffix, under DocumentsKey.
	Patched []byte
}

// Builder turns releases into Fleet objects. It is safe for concurrent use.
type Builder struct {
	files *memo.Cache[[]fleetapi.BundleResource]
}

// NewBuilder returns a Builder.
func NewBuilder() *Builder { return &Builder{files: memo.New[[]fleetapi.BundleResource](64)} }

// Build returns the Fleet object for a release. It holds no Secret content.
func (b *Builder) Build(request Request, release render.Release) (Delivery, error) {
	object := skeleton(request, release)
	values, err := b.fill(object, request, release)
	if err != nil {
		return Delivery{}, fmt.Errorf("step %s: %w", release.Step, err)
	}
	delivery := Delivery{Object: object}
	encoded, err := json.Marshal(values)
	if err != nil {
		return Delivery{}, fmt.Errorf("step %s: encode its values: %w", release.Step, err)
	}
	if hasSecretEdits(release) {
		if delivery.Patched, err = documents(release.Chart.Edits.Replaced, true); err != nil {
			return Delivery{}, fmt.Errorf("step %s: %w", release.Step, err)
		}
	}
	// Stored documents last as long as the Secret with the values.
	stored := release.Secret || delivery.Patched != nil || keepsGenerated(release)
	// Fleet replaces a value with that prefix even with templating off, but does not look at valuesFrom.
	if stored || strings.Contains(string(encoded), `"global.fleet.clusterLabels.`) {
		if len(encoded) > corev1.MaxSecretSize {
			return Delivery{}, fmt.Errorf("step %s: its %d KiB must reach the cluster in one Secret of 1 MiB; split it into several steps", release.Step, len(encoded)>>10)
		}
		delivery.Values, delivery.Key = encoded, "values.yaml"
		delivery.Secret = ValuesSecret(object.Name, revision.TargetID(request.Target))
		object.Spec.Helm.ValuesFrom = []ValuesFrom{{SecretKeyRef{Namespace: request.valuesNamespace(), Name: delivery.Secret, Key: delivery.Key}}}
	} else {
		object.Spec.Helm.Values = values
	}
	if object.Kind != string(KindBundle) {
		object.Spec.Labels = maps.Clone(object.Labels)
		object.Spec.Labels[fleetapi.CommitLabel] = neverEmpty
	}
	hash, size := object.Spec.digest()
	if size > maxObjectBytes {
		return Delivery{}, fmt.Errorf("step %s: its %s would take %d KiB, and Fleet can store %d KiB; split it into several steps",
			release.Step, object.Kind, size>>10, maxObjectBytes>>10)
	}
	object.Annotations[specAnnotation] = hash
	return delivery, nil
}

func skeleton(request Request, release render.Release) *Object {
	rev := request.Revision
	object := &Object{
		TypeMeta: metav1.TypeMeta{APIVersion: GroupVersion.String(), Kind: string(KindBundle)},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: request.Fleet.Namespace,
			Name:      ObjectName(request.Cluster, rev.Entry.Name, release.Step),
			Labels: map[string]string{
				v1alpha1.ClusterNameLabel:      request.Cluster.Name,
				v1alpha1.ClusterNamespaceLabel: request.Cluster.Namespace,
				v1alpha1.AddonLabel:            rev.Entry.Name,
				v1alpha1.RevisionLabel:         request.Target.Revision,
				v1alpha1.TargetLabel:           revision.TargetID(request.Target),
			},
			Annotations: map[string]string{stepAnnotation: release.Step, optionsAnnotation: request.Options()},
		},
		Spec: Spec{
			DefaultNamespace:    release.Namespace,
			KeepResources:       true,
			ServiceAccount:      rev.ServiceAccount,
			ForceSyncGeneration: request.Redeploy,
			Helm:                Helm{ReleaseName: release.Name, TakeOwnership: true, DisablePreProcess: true, DisableDNS: true},
			Diff:                ignoredDrift(rev.Addon.IgnoreDrift, release),
			Targets: []TargetSpec{{
				ClusterName:     request.Fleet.Name,
				ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{request.Fleet.LabelKey: request.Fleet.LabelValue}},
			}},
		},
	}
	if request.Fleet.Shard != "" {
		object.Labels[ShardLabel] = request.Fleet.Shard
	}
	if request.Target.Version != "" {
		object.Annotations[versionAnnotation] = request.Target.Version
	}
	if request.Target.Sources != "" {
		object.Annotations[sourcesAnnotation] = request.Target.Sources
	}
	if metadata := rev.NamespaceMetadata(); metadata != "" {
		object.Annotations[namespaceAnnotation] = metadata
	}
	if request.ClusterUID != "" {
		object.Annotations[clusterUIDAnnotation] = string(request.ClusterUID)
	}
	if rev.Entry.DriftPolicy != v1alpha1.DriftReport && !request.Once {
		object.Spec.CorrectDrift = &CorrectDrift{Enabled: true}
	}
	return object
}

// fill gives the object its content or its chart's address, and returns the release's values.
func (b *Builder) fill(object *Object, request Request, release render.Release) (map[string]any, error) {
	chart := release.Chart
	var err error
	switch {
	case chart == nil && release.Secret:
		object.Spec.Resources = wrapperChart()
		return wrapperValues(release.Objects)
	case chart == nil:
		object.Spec.Resources, err = b.manifestFiles(release.Objects)
		return nil, err
	case request.kindOf(release) == KindBundle:
		object.Spec.Helm.Chart = chartFolder
		object.Spec.Resources, err = b.editedChart(object.Name, request, release)
	default:
		object.Kind = string(request.HelmKind)
		referTo(chart, request, &object.Spec.Helm)
	}
	object.Spec.Helm.InstallOptions = InstallOptions{
		TimeoutSeconds: int(math.Ceil(release.Timeout(chart.Helm != render.Helm3).Seconds())),
		MaxHistory:     chart.Options.MaxHistory, SkipSchemaValidation: chart.Options.SkipSchemaValidation,
	}
	return chart.Values, err
}

// kindOf is a Bundle for all but a chart that the cluster can pull for itself.
func (r Request) kindOf(release render.Release) Kind {
	if chart := release.Chart; chart == nil || chart.Private || chart.Pinned || edited(release) ||
		r.Revision.Entry.ChartDelivery == v1alpha1.ChartEmbed || !referTo(chart, r, &Helm{}) {
		return KindBundle
	}
	return r.HelmKind
}

// referTo sets the chart's address in the form that the kind wants, if it has one.
func referTo(chart *render.Chart, request Request, helm *Helm) bool {
	from := chart.Source
	switch {
	case request.MirrorURL != "":
		helm.Repo, helm.Chart, helm.Version = request.MirrorURL, chart.Name, chart.Version
	case strings.HasPrefix(from.Repo+from.Name, "oci://"):
		address := strings.Trim(strings.TrimSuffix(from.Repo, "/")+"/"+from.Name, "/")
		// Fleet finds no tag for a version with a plus, which a registry writes as an underscore. Nor can it take a tag or digest as given.
		if strings.Contains(from.Version+chart.Version, "+") || strings.ContainsAny(path.Base(address), ":@") {
			return false
		}
		if helm.Version = from.Version; request.HelmKind == KindHelmApp {
			helm.Chart = address
		} else {
			helm.Repo = address
		}
	case from.Repo != "":
		helm.Repo, helm.Chart, helm.Version = from.Repo, from.Name, chart.Version
	case strings.HasSuffix(from.Name, ".tgz"):
		helm.Chart = from.Name
	default:
		return false // Fleet knows an archive by the end of its URL
	}
	// Fleet takes a version with a leading zero for a range, and deploys nothing for it.
	_, err := semver.StrictNewVersion(strings.TrimPrefix(helm.Version, "v"))
	return helm.Version == "" || err == nil
}

// ignoredDrift adds to the Addon's list whatever holds Secret content: on drift, Fleet copies the desired fields into its status.
func ignoredDrift(listed []v1alpha1.IgnoredFields, release render.Release) *Diff {
	var patches []ComparePatch
	for _, object := range release.Objects {
		var paths []string
		for _, ignored := range listed {
			sameGroup := strings.HasPrefix(ignored.APIVersion, object.Group()+"/") || ignored.APIVersion == object.APIVersion
			if sameGroup && ignored.Kind == object.Kind && ignored.Name == object.Name && (ignored.Namespace == "" || ignored.Namespace == object.Namespace) {
				paths = append(paths, ignored.Paths...)
			}
		}
		if object.Secret || object.IsSecret() {
			paths = append(paths, contentPaths(object)...)
		}
		if len(paths) > 0 {
			// No namespace: for a custom resource it may be a guess.
			patches = append(patches, ComparePatch{APIVersion: object.APIVersion, Kind: object.Kind, Name: object.Name, JSONPointers: paths})
		}
	}
	if len(patches) == 0 {
		return nil
	}
	return &Diff{ComparePatches: patches}
}

// digest returns a hash of the spec and about its size.
func (s Spec) digest() (string, int) {
	files := s.Resources // they can be a megabyte, and are hashed as they are
	s.Resources, s.Helm.InstallOptions = nil, InstallOptions{}
	s.ForceSyncGeneration = 0     // a redeploy is no edit
	encoded, _ := json.Marshal(s) // its values came from JSON
	parts, size := []string{string(encoded)}, len(encoded)
	for _, file := range files {
		parts = append(parts, file.Name, file.Encoding, file.Content)
		size += len(`{"name":"","encoding":"","content":""},`) + len(file.Name) + len(file.Encoding) + len(file.Content)
	}
	return digest.Of(16, parts...), size
}
