package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	wranglername "github.com/rancher/wrangler/v3/pkg/name"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// partOf converts targets that differ in their values alone.
func (f *fleetObject) partOf(targets []target) part {
	options := targets[0].options
	var p part
	p.spec.Namespace = cmp.Or(options.Namespace, options.DefaultNamespace, corev1.NamespaceDefault)
	p.spec.IgnoreDrift = f.ignoredFields(options.Diff.ComparePatches)
	if options.CorrectDrift == nil || !options.CorrectDrift.Enabled {
		p.entry.DriftPolicy = v1alpha1.DriftReport
	}
	step := f.stepOf(options, p.spec.Namespace)
	step.ReleaseName = cmp.Or(options.Helm.ReleaseName, defaultReleaseName(f.key.Name))
	p.spec.Steps = []v1alpha1.Step{step}
	f.readNamespaceMetadata(&p.spec)
	f.readInstallOptions(options.Helm, step.Helm)
	if step.Helm != nil {
		p.spec.Values, p.spec.ValuesTemplate = f.valuesOf(targets)
		p.entry.ValuesFrom = f.valuesFrom(options)
	} else if !f.abandoned && slices.ContainsFunc(targets, func(t target) bool { return t.options.Helm.hasValues() }) {
		f.tell("its Helm values are not carried over: it has no chart to read them")
	}
	for _, copied := range options.DownstreamResources {
		if !slices.ContainsFunc(p.entry.ValuesFrom, copied.is) {
			f.leaveOut("downstreamResources %s %s is left out: fitout copies nothing; deliver it in a manifests step", copied.Kind, copied.Name)
		}
	}
	if !options.KeepResources {
		f.tell("deleting it uninstalls the release %s/%s; set keepResources: true on it and let that reach every cluster first", p.spec.Namespace, step.ReleaseName)
	}
	return p
}

// readNamespaceMetadata gives every cluster what any target says, as Fleet does.
func (f *fleetObject) readNamespaceMetadata(spec *v1alpha1.AddonSpec) {
	spec.NamespaceLabels, spec.NamespaceAnnotations = f.spec.NamespaceLabels, f.spec.NamespaceAnnotations
	for _, t := range f.spec.Targets {
		spec.NamespaceLabels, spec.NamespaceAnnotations = labels.Merge(spec.NamespaceLabels, t.NamespaceLabels), labels.Merge(spec.NamespaceAnnotations, t.NamespaceAnnotations)
	}
	revision.NamespaceMistakes(*spec, func(field string, err error) { f.abandon("%s: %v", field, err) })
	for key := range spec.NamespaceLabels {
		if strings.HasPrefix(key, "pod-security.kubernetes.io/") {
			f.tell("fitout sets its pod-security labels on namespace %s, which Fleet 0.16 ignores; check that the pods there meet them", spec.Namespace)
		}
	}
}

// readInstallOptions converts what only a chart's step has a place for. into is nil for any other step.
func (f *fleetObject) readInstallOptions(helm fleetHelm, into *v1alpha1.HelmSource) {
	if into == nil {
		if !f.abandoned && (helm.TimeoutSeconds > 0 || helm.MaxHistory > 0) {
			f.leaveOut("helm.timeoutSeconds and helm.maxHistory are left out: only a chart's step has them; the set's rollout.timeout limits the wait for readiness")
		}
		return
	}
	into.MaxHistory, into.SkipSchemaValidation = max(helm.MaxHistory, 0), helm.SkipSchemaValidation
	if helm.TimeoutSeconds > 0 {
		into.Timeout = &metav1.Duration{Duration: time.Duration(helm.TimeoutSeconds) * time.Second}
	}
	if slices.ContainsFunc(f.spec.Targets, func(t fleetTarget) bool { return t.Helm.MaxHistory != 0 || t.Helm.SkipSchemaValidation }) {
		f.tell("a target's helm.maxHistory and helm.skipSchemaValidation are not carried over: Fleet ignores them there")
	}
}

func (h fleetHelm) hasValues() bool { return len(h.Values)+len(h.TemplateValues)+len(h.ValuesFrom) > 0 }

func (r downstreamResource) is(from v1alpha1.ValuesSource) bool {
	return strings.EqualFold(r.Kind, kindSecret) && r.Name == from.Secret || strings.EqualFold(r.Kind, kindConfigMap) && r.Name == from.ConfigMap
}

var dashes = regexp.MustCompile(`[-.]+`)

// defaultReleaseName is what Fleet calls the release of an object with a valid name.
func defaultReleaseName(name string) string {
	const limit, shortHash = fleetapi.MaxHelmReleaseNameLen, 5
	if strings.Contains(name, ".") {
		name += "-" + wranglername.Hex(name, 8)
	}
	name = dashes.ReplaceAllString(name, "-")
	if len(name) <= limit {
		return name
	}
	return strings.TrimSuffix(name[:limit-shortHash-1], "-") + "-" + wranglername.Hex(name, shortHash)
}

func (f *fleetObject) ignoredFields(patches []fleetapi.ComparePatch) []v1alpha1.IgnoredFields {
	var all []v1alpha1.IgnoredFields
	for _, patch := range patches {
		subject := strings.TrimSpace("diff.comparePatches for " + patch.Kind + " " + patch.Name)
		if patch.APIVersion == "" || patch.Kind == "" || patch.Name == "" || strings.ContainsAny(patch.Name, `*^$[(|\+?`) {
			f.leaveOut("%s is left out: ignoreDrift needs an apiVersion, a kind and an exact name; list each object there", subject)
			continue
		}
		paths := withAll(nil, patch.JsonPointers...)
		for _, operation := range patch.Operations {
			if operation.Op == "remove" && strings.HasPrefix(operation.Path, "/") {
				paths = withAll(paths, operation.Path)
			} else {
				f.leaveOut("%s: the operation %q is left out: ignoreDrift only removes fields; list the paths there", subject, strings.TrimSpace(operation.Op+" "+operation.Path))
			}
		}
		if len(paths) > 0 {
			object := v1alpha1.ObjectReference{APIVersion: patch.APIVersion, Kind: patch.Kind, Namespace: patch.Namespace, Name: patch.Name}
			all = append(all, v1alpha1.IgnoredFields{ObjectReference: object, Paths: paths})
		}
	}
	return all
}

// valuesFrom converts the sources that exist in the object's own namespace, where fitout reads them.
// Fleet reads them on each workload cluster.
func (f *fleetObject) valuesFrom(options fleetOptions) []v1alpha1.ValuesSource {
	var sources []v1alpha1.ValuesSource
	add := func(kind, name string, from v1alpha1.ValuesSource) {
		switch {
		case name == "":
			return
		case !f.hasKey(kind, name, revision.ValuesKey(from)):
			f.hold("helm.valuesFrom %s %s is left out: fitout reads it in namespace %s and not on the workload cluster, and the input lacks it or its key there; add it to the entry's valuesFrom",
				kind, name, f.key.Namespace)
			return
		case !slices.ContainsFunc(options.DownstreamResources, func(r downstreamResource) bool { return r.is(from) }):
			f.tell("helm.valuesFrom %s %s is now read in namespace %s, and not on each workload cluster; check that they hold the same", kind, name, f.key.Namespace)
		}
		if kind == kindSecret {
			f.reportSecretReach()
		}
		sources = withAll(sources, from)
	}
	for _, from := range options.Helm.ValuesFrom {
		if ref := from.ConfigMapKeyRef; ref != nil {
			add(kindConfigMap, ref.Name, v1alpha1.ValuesSource{ConfigMap: ref.Name, Key: ref.Key})
		}
		if ref := from.SecretKeyRef; ref != nil {
			add(kindSecret, ref.Name, v1alpha1.ValuesSource{Secret: ref.Name, Key: ref.Key})
		}
	}
	return sources
}

// hasKey reports whether the input has a ConfigMap or Secret with that key.
func (d *draft) hasKey(kind, name, key string) (has bool) {
	if secret := find(d, d.tree.Secrets, name); secret != nil && kind == kindSecret {
		_, has = secret.Data[key]
	} else if configMap := find(d, d.tree.ConfigMaps, name); configMap != nil && kind == kindConfigMap {
		_, has = revision.TextOf(configMap)[key]
	}
	return has
}

func (f *fleetObject) reportSecretReach() {
	if f.set.Clusters.Classes != nil {
		f.tell("it uses a Secret, so the AddonSet reaches clusters outside namespace %s only once you give it a namespaceSelector", f.key.Namespace)
	}
}
