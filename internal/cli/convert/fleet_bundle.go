package convert

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const kustomization = "kustomization.yaml"

// stepOf makes a chart, kustomize or manifests step, choosing as Fleet does. If any content cannot be carried over,
// it converts nothing: the release keeps its name, so Helm would delete that content from the cluster.
func (f *fleetObject) stepOf(options fleetOptions, namespace string) v1alpha1.Step {
	if f.key.Kind != kindBundle {
		if len(f.spec.Resources) > 0 {
			f.tell("spec.resources is not carried over: Fleet ignores it in a %s", f.key.Kind)
		}
		return f.chartStep(options, chartInfo{})
	}
	files := f.files()
	chart, hasChart := embeddedChart(files, options.Helm)
	dir := strings.Trim(path.Clean("/"+options.Kustomize.Dir), "/")
	_, hasKustomization := files[path.Join(dir, kustomization)]
	var step v1alpha1.Step
	switch {
	case f.abandoned:
		return step
	case hasChart && hasKustomization:
		f.abandon("%s post-processes its chart, and a step is a chart or a kustomization; move those changes into values", path.Join(dir, kustomization))
		return step
	case hasChart, len(files) == 0 && options.Helm.Repo+options.Helm.Chart != "":
		return f.chartStep(options, chart)
	case hasKustomization:
		step = f.kustomizeStep(files, dir)
		f.reportForcedNamespace(options)
	default:
		step = f.rawStep(f.withOverlays(files, options.YAML.Overlays), options.Namespace)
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

func (f *fleetObject) files() map[string][]byte {
	files := map[string][]byte{}
	for i, resource := range f.spec.Resources {
		content, err := contentOf(resource)
		if err != nil {
			f.abandon("spec.resources[%d] (%s) cannot be decoded: %v; correct its content or encoding", i, resource.Name, err)
		}
		name := cmp.Or(resource.Name, fmt.Sprintf("file%03d.yaml", i))
		if _, taken := files[name]; taken {
			f.abandon("spec.resources has two files named %s; rename one", name)
		}
		files[name] = content
	}
	return files
}

func contentOf(r fleetapi.BundleResource) ([]byte, error) {
	switch r.Encoding {
	case "":
		return []byte(r.Content), nil
	case "base64":
		return base64.StdEncoding.DecodeString(r.Content)
	case "base64+gz":
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(r.Content)))
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(io.LimitReader(reader, manifest.MaxDocumentSize+1))
		if len(content) > manifest.MaxDocumentSize {
			return nil, errors.New("it is too large once unpacked")
		}
		return content, err
	}
	return nil, fmt.Errorf("the encoding %q is neither base64 nor base64+gz", r.Encoding)
}

func (f *fleetObject) kustomizeStep(files map[string][]byte, dir string) v1alpha1.Step {
	// A step builds the kustomization at its root, so one that is elsewhere gets a root that points at it.
	texts, prefix := map[string]string{}, ""
	if dir != "" {
		prefix = "bundle/"
		texts[kustomization] = "resources:\n- " + asJSON(prefix+dir) + "\n"
	}
	for name, content := range files {
		if utf8.Valid(content) && name != "fleet.yaml" { // if the build needs a file that is left out, it fails below
			texts[prefix+name] = string(content)
		}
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

// withOverlays lets the files of the chosen overlays replace the others.
func (f *fleetObject) withOverlays(files map[string][]byte, overlays []string) map[string][]byte {
	result := maps.Clone(files)
	maps.DeleteFunc(result, func(name string, _ []byte) bool { return strings.HasPrefix(name, "overlays/") })
	for _, overlay := range overlays {
		for name, content := range files {
			if rest, ok := strings.CutPrefix(name, "overlays/"+overlay+"/"); ok {
				result[rest] = content
			}
		}
	}
	return result
}

func (f *fleetObject) rawStep(files map[string][]byte, forcedNamespace string) v1alpha1.Step {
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
func (f *fleetObject) rawFile(name string, files map[string][]byte) ([]manifest.Object, string) {
	if !isDeployed(name, files) {
		return nil, ""
	}
	text, err := manifest.Normalize(files[name])
	var objects []manifest.Object
	var faults []error
	if err == nil {
		objects, faults, err = parseKey(text)
	}
	switch {
	case strings.Contains(path.Base(name), "_patch."):
		f.abandon("%s patches another file, which has no equivalent; use a kustomization", name)
	case strings.HasPrefix(name, "templates/") && bytes.Contains(text, []byte("{{")):
		f.abandon("%s is a Helm template; publish it as a chart, or rewrite it as a manifest with template: true", name)
	case err != nil:
		f.abandon("%s: %v", name, err)
	case len(faults) > 0 && len(objects) > 0:
		f.abandon("%s: %v", name, faults[0])
	}
	return objects, string(text)
}

// isDeployed leaves out what is not YAML or JSON by name, and folders that are bundles or charts of their own.
func isDeployed(name string, files map[string][]byte) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) || name == "fleet.yaml" || name == "fleet.yml" {
		return false
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		for _, marker := range []string{"fleet.yaml", "fleet.yml", chartFile} {
			if _, ok := files[dir+"/"+marker]; ok {
				return false
			}
		}
	}
	return true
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
