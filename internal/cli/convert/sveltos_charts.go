package convert

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rancher/wrangler/v3/pkg/data"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

const sveltosTimeout = 5 * time.Minute

var (
	repositoryScheme = regexp.MustCompile(`^(https?|oci)://`)
	nestedAction     = regexp.MustCompile(`\{\{[^}]*\{\{`)
	indentCall       = regexp.MustCompile(`\{\{[^}]*\bn?indent\b`)
)

// readCharts makes an add-on of each chart, because each has its own values.
func (p *profile) readCharts() {
	for i, chart := range p.spec.HelmCharts {
		field := indexed("spec.helmCharts", i)
		switch {
		case chart.HelmChartAction != "" && chart.HelmChartAction != "Install":
			p.leaveOut("%s is left out: its helmChartAction is %s, and fitout uninstalls only its own; let Sveltos finish that first", field, chart.HelmChartAction)
		case slices.ContainsFunc([]string{chart.RepositoryURL, chart.ChartName, chart.ReleaseName, chart.ReleaseNamespace}, isTemplate):
			p.leaveOut("%s is left out: a template chooses its repository, chart, release or namespace, and a step's are fixed; write an Addon for each case", field)
		case !repositoryScheme.MatchString(chart.RepositoryURL):
			p.leaveOut("%s is left out: its repositoryURL is no HTTP or OCI repository; publish the chart in one, or deliver its folder with a bundle step", field)
		case chart.ReleaseName == "" || chart.ReleaseNamespace == "":
			p.abandon("%s lacks a releaseName or a releaseNamespace; name both", field)
		default:
			p.parts = append(p.parts, p.partOfChart(field, chart))
		}
	}
}

func (p *profile) partOfChart(field string, chart profileChart) part {
	r := release{
		field: field, name: chart.ReleaseName, namespace: chart.ReleaseNamespace, version: chart.ChartVersion,
		repo: chart.RepositoryURL, chart: strings.TrimPrefix(chart.ChartName, chart.RepositoryName+"/"), alone: len(p.spec.HelmCharts) == 1,
	}
	if end := strings.LastIndex(r.chart, "/"); strings.HasPrefix(r.chart, "oci://") { // older profiles repeat the address there
		r.repo, r.chart = r.chart[:end], r.chart[end+1:]
	}
	result := p.partOfRelease(r)
	if isTemplate(r.version) && !p.abandoned {
		p.hold("%s.chartVersion is left out: it is a template, and every cluster now gets one version; move helm.version to the entry, and give the others overrides", field)
	}
	if result.key = r.name; r.name == manifestsStep || slices.ContainsFunc(p.parts, func(other part) bool { return other.key == r.name }) {
		result.key = r.namespace + "/" + r.name
	}
	p.readChartValues(field+".values", chart.Values, &result.spec)
	p.readValuesFrom(field+".valuesFrom", chart.ValuesFrom, &result.entry)

	helm, options, config := result.spec.Steps[0].Helm, chart.Options, chart.RegistryCredentialsConfig
	options.DisableHooks = options.DisableHooks || options.InstallOptions.DisableHooks || options.UpgradeOptions.DisableHooks
	p.readHelmOptions(field+".options", options.helmOptions, options.UpgradeOptions.upgradeOptions, sveltosTimeout, helm)
	p.readCreateNamespace(field+".options.installOptions", options.InstallOptions.CreateNamespace)
	helm.SkipSchemaValidation = options.SkipSchemaValidation
	helm.Secret = p.repositorySecret(field+".registryCredentialsConfig", config.Credentials, config.CA, config.InsecureSkipTLSVerify)
	helm.Verify = p.verification(field, chart)
	return result
}

// readChartValues allows for how Sveltos runs values: once as a YAML block, so indented by two, and then what that printed.
func (p *profile) readChartValues(field, text string, into *v1alpha1.AddonSpec) {
	if nestedAction.MatchString(text) {
		p.hold("%s is left out: it prints {{, and Sveltos runs that as a template again; write it in the Addon's valuesTemplate, which runs once", field)
		return
	}
	if indentCall.MatchString(text) {
		text = "  " + strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(text, "---\n"), "\n"), "\n", "\n  ") + "\n"
	}
	p.readValues(field, text, sveltosDialect, into)
}

func (p *profile) verification(field string, chart profileChart) *v1alpha1.Verification {
	var keys []corev1.SecretReference
	if chart.SignatureVerification != nil {
		keys = append(keys, chart.SignatureVerification.SecretRef)
	}
	if chart.ProvenanceVerification != nil {
		keys = append(keys, chart.ProvenanceVerification.KeyringSecretRef)
	}
	switch {
	case len(keys) == 0:
		return nil
	case len(keys) == 1 && keys[0].Name != "" && p.isHere(keys[0].Namespace):
		return &v1alpha1.Verification{Secret: keys[0].Name}
	}
	p.hold("%s: the check of its signature is left out: a step checks one signature, with public keys from a Secret in namespace %s; name that in helm.verify", field, p.key.Namespace)
	return nil
}

// loadAll returns the contents in the order in which Sveltos applies them, which has templates last.
// own is given each reference to a cluster's own object.
func (p *profile) loadAll(field string, refs []profileRef, own func(profileRef) error) []content {
	var plain, templates []content
	for i, ref := range refs {
		key, err := p.locate(ref)
		var c content
		if err == nil && isTemplate(key.Name) {
			ref.Name = key.Name
			err = own(ref)
		} else if err == nil {
			c, err = p.load(key)
			c.optional = ref.Optional
		}
		switch {
		case err != nil:
			p.hold("%s %s is left out: %v", indexed(field, i), key, err)
		case c.annotated:
			templates = append(templates, c)
		case c.Name != "":
			plain = append(plain, c)
		}
	}
	return append(plain, templates...)
}

// readValuesFrom refers to the sources where it can. A reference wins over any copy, so all before the last copy are copied too.
func (p *profile) readValuesFrom(field string, refs []profileRef, into *v1alpha1.Entry) {
	var own []v1alpha1.ValuesSource
	all := p.loadAll(field, refs, func(ref profileRef) error {
		source := v1alpha1.ValuesSource{ClusterConfigMap: ref.Name, Optional: ref.Optional}
		if ref.Kind == kindSecret {
			source.ClusterConfigMap, source.ClusterSecret = "", ref.Name
		}
		own = append(own, source)
		p.hold(`%s has each cluster's own %s, which must now be no template and have the label %s: "true"; check its key and its place in the entry's valuesFrom`, field, ref.Kind, v1alpha1.SourceLabel)
		return nil
	})
	copied := 0
	for i, c := range all {
		if !c.referable {
			copied = i + 1
		}
	}
	if err := p.copyValues(all[:copied], into); err != nil {
		p.hold("%s is left out in part: %v; merge those sources into the entry's values", field, err)
	}
	for _, c := range all[copied:] {
		into.ValuesFrom = append(into.ValuesFrom, seq.Map(c.keys(), func(key string) v1alpha1.ValuesSource {
			return v1alpha1.ValuesSource{ConfigMap: nameIf(c.Key, kindConfigMap), Secret: nameIf(c.Key, kindSecret), Key: key, Optional: c.optional}
		})...)
	}
	into.ValuesFrom = append(into.ValuesFrom, own...)
}

func (p *profile) copyValues(all []content, into *v1alpha1.Entry) error {
	merged := map[string]any{}
	defer func() { into.Values = rawOf(merged) }()
	for _, c := range all {
		if c.Kind == kindSecret {
			return fmt.Errorf("a copy of a ConfigMap cannot win over %s", c.Key)
		}
		p.reportCopy(c)
		for _, key := range c.keys() {
			var values map[string]any
			var err error
			switch text := c.data[key]; {
			case into.ValuesTemplate != "":
				err = errors.New("it comes after a template, and an entry has one valuesTemplate")
			case c.template && isTemplate(text):
				into.ValuesTemplate, err = p.translatePeer(c.String()+", key "+key, text, sveltosDialect)
			default:
				values, err = parseValues(text)
			}
			if merged = data.MergeMaps(merged, values); err != nil {
				return fmt.Errorf("%s, key %s: %w", c.Key, key, err)
			}
		}
	}
	if !hasNull(merged) {
		return nil
	}
	if into.ValuesTemplate != "" {
		return errors.New("kubectl apply drops a null from values, and another source is the entry's valuesTemplate")
	}
	text, err := yaml.Marshal(merged)
	into.ValuesTemplate, merged = escapeText(string(text)), nil
	return err
}
