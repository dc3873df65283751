package convert

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// release is a Helm release as CAAPH and Sveltos describe it.
type release struct {
	// field is the path of its description, for messages.
	field                string
	name, namespace      string
	repo, chart, version string
	// alone says that the object has no other chart, so an option that names the object means this one.
	alone bool
}

// helmOptions are the options that CAAPH and Sveltos spell alike.
type helmOptions struct {
	Wait         bool             `json:"wait"`
	Atomic       bool             `json:"atomic"`
	Timeout      *metav1.Duration `json:"timeout"`
	DisableHooks bool             `json:"disableHooks"`
	SkipCRDs     bool             `json:"skipCRDs"`

	// These change nothing that is installed, or are what fitout does anyway.
	WaitForJobs       bool `json:"waitForJobs"`
	DependencyUpdate  bool `json:"dependencyUpdate"`
	EnableClientCache bool `json:"enableClientCache"`
}

type upgradeOptions struct {
	MaxHistory           int32 `json:"maxHistory"`
	ReuseValues          bool  `json:"reuseValues"`
	ResetThenReuseValues bool  `json:"resetThenReuseValues"`
	// ResetValues is what Fleet always does.
	ResetValues bool `json:"resetValues"`
}

// partOfRelease returns an add-on that takes the release over in place.
func (d *draft) partOfRelease(r release) part {
	if found := variable.FindString(strings.Join([]string{r.name, r.namespace, r.repo, r.chart}, " ")); found != "" {
		d.abandon("%s holds %s; %s", r.field, found, substitute)
	}
	name := path.Base(r.chart)
	key, forObject := name, ""
	if r.alone {
		key = d.key.Name
		forObject, _ = option(d, d.options.ChartVersions)
	}
	if repo, given := option(d, d.options.ChartRepos, name); given {
		r.repo, r.chart = repo, name
	}
	helm := &v1alpha1.HelmSource{Repo: r.repo, Chart: r.chart}
	if r.repo == "" || r.chart == "" {
		d.abandon("%s lacks a repository or a chart; name both", r.field)
	} else {
		helm.Version = d.firstExact(name, key, r.version, forObject, r.version)
	}
	d.charts = append(d.charts, software{name: name, version: helm.Version, isChart: true})
	step := v1alpha1.Step{Name: "chart", ReleaseName: r.name, Helm: helm}
	return part{spec: v1alpha1.AddonSpec{Namespace: cmp.Or(r.namespace, metav1.NamespaceDefault), Steps: []v1alpha1.Step{step}}}
}

// readValues converts a chart's values, which are YAML or a template of it.
func (d *draft) readValues(field, text string, from dialect, into *v1alpha1.AddonSpec) {
	if found := variable.FindString(text); found != "" {
		d.tell("%s holds %s, which arrives as text; if it is clusterctl's, %s", field, found, substitute)
	}
	var err error
	if isTemplate(text) {
		into.ValuesTemplate, err = d.translatePeer(field, text, from)
	} else {
		var values map[string]any
		values, err = parseValues(text)
		if hasNull(values) {
			into.ValuesTemplate = text
		} else {
			into.Values = rawOf(values)
		}
	}
	if err != nil {
		d.hold("%s is left out: %v; write it in the Addon's valuesTemplate", field, err)
	}
}

func parseValues(text string) (values map[string]any, err error) {
	document, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(document, &values)
	}
	return values, err
}

// hasNull reports whether the values must be written as a template, because kubectl apply drops a null from values.
func hasNull(values map[string]any) bool { return strings.Contains(asJSON(values), `":null`) }

func isTemplate(text string) bool { return strings.Contains(text, "{{") }

// readHelmOptions converts how a chart is installed. usual is the tool's timeout for an object that sets none.
func (d *draft) readHelmOptions(field string, options helmOptions, upgrade upgradeOptions, usual time.Duration, into *v1alpha1.HelmSource) {
	into.MaxHistory = max(upgrade.MaxHistory, 0)
	// A step's timeout makes Helm wait, which a chart that needs its own hooks cannot bear.
	switch timeout := cmp.Or(options.Timeout, &metav1.Duration{Duration: usual}); {
	case options.Wait || options.Atomic:
		into.Timeout = timeout
	case timeout.Duration != usual:
		d.leaveOut("%s.timeout is left out: without wait it limits only hooks, and a step's timeout makes Helm wait too; set helm.timeout if a hook needs over 5 minutes", field)
	}
	if options.Atomic {
		d.rollout().OnFailure = v1alpha1.FailureRollback
	}
	if options.DisableHooks {
		d.hold("%s: disableHooks is left out: Fleet runs a chart's hooks; check that they may run, or turn them off in the values", field)
	}
	if options.SkipCRDs {
		d.hold("%s.skipCRDs is left out: a chart's CRDs are always installed; check that they may be", field)
	}
	if upgrade.ReuseValues || upgrade.ResetThenReuseValues {
		d.hold(`%s: the reuse of values is left out: a release gets only the Addon's; add what else "helm get values" shows`, field)
	}
}

func (d *draft) readCreateNamespace(field string, create *bool) {
	if create != nil && !*create {
		d.leaveOut("%s.createNamespace is left out: the release's namespace is created if it is missing", field)
	}
}

func (d *draft) rollout() *v1alpha1.Rollout {
	d.set.Rollout = cmp.Or(d.set.Rollout, &v1alpha1.Rollout{})
	return d.set.Rollout
}

// repositorySecret names the one Secret that gives a step its login and its CA, if there is such a Secret.
func (d *draft) repositorySecret(field string, login, ca corev1.SecretReference, insecure bool) string {
	if insecure {
		d.leaveOut("%s: insecureSkipTLSVerify is left out: fitout always verifies certificates; for a private CA, name a Secret with ca.crt in the step's helm.secret", field)
	}
	name, needed, fits := cmp.Or(login.Name, ca.Name), map[string]bool{}, true
	for key, ref := range map[string]corev1.SecretReference{"username": login, "password": login, "ca.crt": ca} {
		if ref.Name != "" {
			needed[key] = true
			// Both tools read a CA from the same key, so that Secret need not be in the input.
			fits = fits && ref.Name == name && d.isHere(ref.Namespace) && (key == "ca.crt" || d.hasKey(kindSecret, name, key))
		}
	}
	if !fits {
		d.hold("%s: the Secret %s is left out: a step needs one Secret in namespace %s with the keys %s, and the input has no such Secret of that name; name one in the step's helm.secret",
			field, name, d.key.Namespace, strings.Join(slices.Sorted(maps.Keys(needed)), ", "))
		return ""
	}
	return name
}

// isHere reports whether a reference's namespace is the set's, which is its clusters' too.
func (d *draft) isHere(namespace string) bool { return namespace == "" || namespace == d.key.Namespace }
