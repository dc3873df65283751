package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

const maxReleaseName = 53

var (
	exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+]\S+)?$`)
	archiveURL   = regexp.MustCompile(`^https?://\S+\.tgz$`)
)

// content chooses between a chart, a kustomization and manifests as Fleet does, and keeps only the files that count.
// inFolder says that Fleet has yet to download what the options name.
func (s spec) content(files Files, inFolder bool) (*revision.SourceBundle, error) {
	helm := ptr.Deref(s.Helm, fleetapi.HelmOptions{})
	source := &revision.SourceBundle{Namespace: cmp.Or(s.TargetNamespace, s.DefaultNamespace), ReleaseName: helm.ReleaseName, Warnings: s.ignored()}
	source.OneNamespace = s.TargetNamespace != ""
	if err := s.check(source); err != nil {
		return nil, err
	}
	charts, downloaded := files.Charts(helm.Chart, helm.Repo)
	hasChart := len(charts) > 0 || helm.Chart+helm.Repo != ""
	kustomization, hasKustomization := files.KustomizationIn(ptr.Deref(s.Kustomize, fleetapi.KustomizeOptions{}).Dir)
	var err error
	switch {
	case hasChart && hasKustomization:
		err = fmt.Errorf("%s post-processes its chart, which fitout cannot do; move those changes into the step's patches", kustomization)
	case hasChart:
		source.Form = revision.BundleChart
		if downloaded || len(charts) == 0 && inFolder {
			source.Helm = addressOf(helm)
		}
		err = readChart(&source.Bundle, helm, files, charts)
	case hasKustomization:
		source.Form, source.Files = revision.BundleKustomization, files.RootedAt(kustomization)
	case kustomization != Kustomization:
		// Fleet would apply every file as it is: the bases, and all the overlays.
		err = fmt.Errorf("it has no %s; correct kustomize.dir", kustomization)
	default:
		source.Form = revision.BundleManifests
		source.Files, err = manifests(files.WithOverlays(ptr.Deref(s.YAML, fleetapi.YAMLOptions{}).Overlays))
	}
	if err != nil {
		return nil, err
	}
	return source, nil
}

// check refuses the options with which Fleet would deliver something else than fitout does.
func (s spec) check(source *revision.SourceBundle) error {
	for _, target := range s.Targets {
		// A GitRepo's targetNamespace is repeated in every target.
		if target.Helm != nil || target.Kustomize != nil || target.YAML != nil || target.DefaultNamespace != "" || cmp.Or(target.TargetNamespace, s.TargetNamespace) != s.TargetNamespace {
			return errors.New("its targetCustomizations differ by cluster, which fitout does not follow; move them into the entry's overrides")
		}
	}
	switch {
	case len(s.DownstreamResources) > 0:
		return errors.New("fitout does not copy its downstreamResources; deliver them with a manifests step")
	case source.Namespace != "" && len(validation.IsDNS1123Label(source.Namespace)) > 0:
		return fmt.Errorf("%.80q is not a namespace's name; correct it in fleet.yaml", source.Namespace)
	case source.ReleaseName != "" && (len(source.ReleaseName) > maxReleaseName || len(validation.IsDNS1123Subdomain(source.ReleaseName)) > 0):
		return fmt.Errorf("helm.releaseName %.80q is not a release's name; use at most %d lower-case letters, digits and dashes", source.ReleaseName, maxReleaseName)
	}
	return nil
}

// ignored names the options that leave the content as it is, and for which the Addon has a field.
func (s spec) ignored() (warnings []string) {
	for field, set := range map[string]bool{
		"dependsOn is ignored; set the Addon's dependsOn":                       len(s.DependsOn) > 0,
		"diff.comparePatches is ignored; set the Addon's ignoreDrift":           s.Diff != nil && len(s.Diff.ComparePatches) > 0,
		"namespaceLabels is ignored; set the Addon's namespaceLabels":           len(s.NamespaceLabels) > 0,
		"namespaceAnnotations is ignored; set the Addon's namespaceAnnotations": len(s.NamespaceAnnotations) > 0,
		"serviceAccount is ignored; the AddonSet's serviceAccount applies":      s.ServiceAccount != "",
	} {
		if set {
			warnings = append(warnings, "its "+field)
		}
	}
	slices.Sort(warnings)
	return warnings
}

// addressOf is empty unless the options name one archive for good.
func addressOf(helm fleetapi.HelmOptions) v1alpha1.HelmSource {
	switch {
	case helm.Repo == "" && archiveURL.MatchString(helm.Chart):
		return v1alpha1.HelmSource{Chart: helm.Chart}
	case (helm.Repo != "" || strings.HasPrefix(helm.Chart, "oci://")) && exactVersion.MatchString(helm.Version):
		return v1alpha1.HelmSource{Repo: helm.Repo, Chart: helm.Chart, Version: helm.Version}
	}
	return v1alpha1.HelmSource{}
}

func readChart(into *revision.Bundle, helm fleetapi.HelmOptions, files Files, charts []string) error {
	if helm.Values != nil && len(helm.Values.Data) > 0 {
		into.Values, _ = json.Marshal(helm.Values.Data) // they were decoded from JSON
	}
	switch {
	case len(helm.ValuesFrom) > 0:
		return errors.New("helm.valuesFrom reads on the workload cluster, which fitout does not; use the Addon's valuesFrom")
	case len(helm.TemplateValues) > 0:
		return errors.New("helm.templateValues needs Fleet's templates, which fitout does not run; use the Addon's valuesTemplate")
	case !helm.DisablePreProcess && bytes.Contains(into.Values, []byte("${")):
		return errors.New("its values have ${, which is one of Fleet's templates; use the Addon's valuesTemplate or, for plain text, set helm.disablePreProcess")
	case bytes.Contains(into.Values, []byte(`"global.fleet.clusterLabels.`)):
		return errors.New("its values name global.fleet.clusterLabels, which only Fleet fills in; use the Addon's valuesTemplate")
	case len(charts) > 1:
		return errors.New("it holds several downloaded charts; name one version in fleet.yaml, and others in Bundles of their own")
	case len(charts) == 0 && !into.Downloaded():
		return errors.New("helm.chart is not among its files; keep the chart in the folder or, for one that is downloaded, give helm.repo and an exact helm.version")
	}
	into.Helm.SkipSchemaValidation, into.Helm.MaxHistory = helm.SkipSchemaValidation, int32(max(0, helm.MaxHistory))
	if helm.TimeoutSeconds > 0 {
		into.Helm.Timeout = &metav1.Duration{Duration: time.Duration(helm.TimeoutSeconds) * time.Second}
	}
	if len(charts) == 0 {
		return nil
	}
	into.Files = Files{}
	for name, content := range files {
		// Fleet leaves fleet.yml in a Bundle, and 0.12 a values file that is named as ./FILE. Both hold values.
		isValues := slices.Contains(configFiles, name) || slices.ContainsFunc(helm.ValuesFiles, func(file string) bool { return file == "./"+path.Base(name) && path.Clean(file) == name })
		if rest, ok := strings.CutPrefix(name, strings.TrimSuffix(charts[0], ChartFile)); ok && !isValues {
			into.Files[rest] = content
		}
	}
	return steadyDependencies(into.Files)
}

// manifests keeps the files that hold objects. Fleet passes over an object with a mistake, which here would delete it from the clusters.
func manifests(files Files) (Files, error) {
	kept := Files{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !files.IsManifest(name) {
			continue
		}
		if err := CheckPlain(name, files[name]); err != nil {
			return nil, err
		}
		claimed := false
		err := (&manifest.Encoder{OnDuplicate: func(*manifest.Error) {}}).Each(files[name], func(item *yaml.Node) error {
			claimed = claimed || manifest.String(item, "apiVersion")+manifest.String(item, "kind") != ""
			return nil
		})
		if err == nil && claimed {
			kept[name] = files[name]
			_, err = manifest.Parse(files[name])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(kept) == 0 {
		return nil, errors.New("it holds no object; to remove them all, remove the step")
	}
	return kept, nil
}
