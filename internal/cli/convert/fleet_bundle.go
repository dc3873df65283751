package convert

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/words"
	fleetbundle "github.com/fitout-dev/fitout/internal/kube/fleet/bundle"
)

// stepOf makes a chart, kustomize or manifests step, choosing as Fleet does. If any content cannot be carried over,
// it converts nothing: the release keeps its name, so Helm would delete that content from the cluster.
func (f *fleetObject) stepOf(options fleetOptions, namespace string) v1alpha1.Step {
	if f.key.Kind != kindBundle {
		if len(f.spec.Resources) > 0 {
			f.tell("spec.resources is not carried over: Fleet ignores it in a %s", f.key.Kind)
		}
		return f.chartStep(options, chartInfo{})
	}
	files, err := fleetbundle.Decode(f.spec.Resources)
	if err != nil {
		f.abandon("%v", err)
	}
	chart, hasChart := embeddedChart(files, options.Helm)
	kustomization, hasKustomization := files.KustomizationIn(options.Kustomize.Dir)
	var step v1alpha1.Step
	switch {
	case f.abandoned:
		return step
	case hasChart && hasKustomization:
		f.abandon("%s post-processes its chart, and a step is a chart or a kustomization; move those changes into values", kustomization)
		return step
	case hasChart, len(files) == 0 && options.Helm.Repo+options.Helm.Chart != "":
		return f.chartStep(options, chart)
	case hasKustomization:
		step = f.kustomizeStep(files.RootedAt(kustomization))
		f.reportForcedNamespace(options)
	default:
		step = f.rawStep(files.WithOverlays(options.YAML.Overlays), options.Namespace)
	}
	f.checkContent(step, namespace)
	return step
}

func (f *fleetObject) checkContent(step v1alpha1.Step, namespace string) {
	size := len(asJSON(step))
	switch {
	case f.abandoned:
	case len(f.manifests) == 0:
		f.abandon("spec.resources holds no objects")
	case size > maxInline:
		f.abandon("its %d KiB of files do not fit in an Addon; put them in ConfigMaps, and name those in a manifests step", size>>10)
	default:
		if err := f.tryRender(v1alpha1.AddonSpec{Namespace: namespace, Steps: []v1alpha1.Step{step}}); err != nil {
			f.abandon("%v", err)
		}
	}
	f.warnIfLarge(size)
	if i := slices.IndexFunc(f.manifests, holdsSecret); i >= 0 {
		f.tell("the Addon holds %s as plainly as the Bundle did; before you commit it, move that to a Secret and name it in the step", refOf(f.manifests[i]).Describe())
	}
}

func (f *fleetObject) kustomizeStep(files fleetbundle.Files) v1alpha1.Step {
	texts := map[string]string{}
	for name, content := range files {
		texts[name] = string(content)
	}
	output, err := engine.Local().Kustomize(context.Background(), texts)
	var objects []manifest.Object
	if err == nil {
		objects, err = manifest.Parse(output)
	}
	if err != nil {
		f.abandon("its kustomization does not build: %s", words.Line(err.Error()))
	}
	f.manifests = append(f.manifests, objects...)
	return v1alpha1.Step{Name: "kustomize", Kustomize: &v1alpha1.KustomizeSource{Files: texts}}
}

func (f *fleetObject) rawStep(files fleetbundle.Files, forcedNamespace string) v1alpha1.Step {
	step := v1alpha1.Step{Name: manifestsStep}
	var all []manifest.Object
	var ignored []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		objects, text := f.rawFile(name, files)
		if len(objects) == 0 {
			ignored = append(ignored, name)
			continue
		}
		if forcedNamespace != "" && forceNamespace(objects, forcedNamespace) {
			text = f.stream(objects)
		}
		all, step.Manifests = append(all, objects...), append(step.Manifests, v1alpha1.ManifestSource{Inline: text})
	}
	if len(step.Manifests) > maxSources {
		step.Manifests = []v1alpha1.ManifestSource{{Inline: f.stream(all)}}
	}
	if len(ignored) > 0 {
		f.tell("Fleet deploys nothing from %s, so that is not carried over", words.Some(ignored))
	}
	f.manifests = append(f.manifests, all...)
	return step
}

// rawFile returns the objects that Fleet takes from one file, and the file's text.
func (f *fleetObject) rawFile(name string, files fleetbundle.Files) ([]manifest.Object, string) {
	if !files.IsManifest(name) {
		return nil, ""
	}
	text, err := manifest.Normalize(files[name])
	var objects []manifest.Object
	var faults []error
	if err == nil {
		objects, faults, err = parseKey(text)
	}
	switch refusal := fleetbundle.CheckPlain(name, text); {
	case refusal != nil:
		f.abandon("%v", refusal)
	case err != nil:
		f.abandon("%s: %v", name, err)
	case len(faults) > 0 && len(objects) > 0:
		f.abandon("%s: %v", name, faults[0])
	}
	return objects, string(text)
}

// forceNamespace moves the objects that name another namespace, and reports whether there were any.
func forceNamespace(objects []manifest.Object, namespace string) (moved bool) {
	for i, object := range objects {
		var decoded unstructured.Unstructured
		if object.Namespace != "" && object.Namespace != namespace && decoded.UnmarshalJSON(object.JSON) == nil {
			decoded.SetNamespace(namespace)
			objects[i].Namespace, objects[i].JSON, moved = namespace, []byte(asJSON(decoded.Object)), true
		}
	}
	return moved
}

func (f *fleetObject) stream(objects []manifest.Object) string {
	text, err := streamOf(objects)
	if err != nil {
		f.abandon("its objects cannot be written as YAML: %v", err)
	}
	return text
}
