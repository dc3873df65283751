package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/chartproxy"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

const (
	kindChartProxy = chartproxy.Kind
	caaphTimeout   = 10 * time.Minute
)

// chartProxySpec has the fields of a HelmChartProxy that are carried over, or need a message of their own.
type chartProxySpec struct {
	ClusterSelector   *metav1.LabelSelector `json:"clusterSelector"`
	RepoURL           string                `json:"repoURL"`
	ChartName         string                `json:"chartName"`
	Version           string                `json:"version"`
	ReleaseName       string                `json:"releaseName"`
	Namespace         string                `json:"namespace"`
	ValuesTemplate    string                `json:"valuesTemplate"`
	ReconcileStrategy string                `json:"reconcileStrategy"`
	Options           struct {
		helmOptions
		Upgrade upgradeOptions `json:"upgrade"`
		Install struct {
			CreateNamespace *bool `json:"createNamespace"`
			IncludeCRDs     bool  `json:"includeCRDs"`
		} `json:"install"`
		// SubNotes has this odd name in CAAPH.
		SubNotes      bool `json:"options"`
		TakeOwnership bool `json:"takeOwnership"`
	} `json:"options"`
	Credentials struct {
		Secret corev1.SecretReference `json:"secret"`
		Key    string                 `json:"key"`
	} `json:"credentials"`
	TLSConfig struct {
		CASecret              corev1.SecretReference `json:"caSecret"`
		InsecureSkipTLSVerify bool                   `json:"insecureSkipTLSVerify"`
	} `json:"tlsConfig"`
}

// ChartProxy converts one HelmChartProxy. It gives the names that Tree gives. The tree should have the proxy's Secrets and,
// if it names no release, its HelmReleaseProxies: it then becomes an Addon for each generated name, and one for other clusters.
func ChartProxy(proxy *unstructured.Unstructured, tree *input.Tree, options Options) Result {
	d := newDraft(proxy, tree, options)
	d.readChartProxy(proxy)
	d.check()
	var result Result
	d.finish(&result)
	return result
}

func (d *draft) readChartProxy(proxy *unstructured.Unstructured) {
	var spec chartProxySpec
	if !d.decodeSpec(proxy, &spec) {
		return
	}
	if spec.ClusterSelector == nil {
		d.abandon("spec.clusterSelector is missing; give it a label, or {} for every cluster of the namespace")
	}
	d.checkSelector("spec.clusterSelector", spec.ClusterSelector)
	d.set.Clusters.Selector = spec.ClusterSelector
	d.chooseName()
	d.entry.Adopt, d.entry.DriftPolicy = true, v1alpha1.DriftReport
	d.readStrategy(spec.ReconcileStrategy)

	p := d.partOfRelease(release{
		field: "spec", name: spec.ReleaseName, namespace: spec.Namespace, repo: spec.RepoURL, chart: spec.ChartName, version: spec.Version, alone: true,
	})
	d.readValues("spec.valuesTemplate", spec.ValuesTemplate, caaphDialect, &p.spec)
	helm := p.spec.Steps[0].Helm
	d.readHelmOptions("spec.options", spec.Options.helmOptions, spec.Options.Upgrade, caaphTimeout, helm)
	d.readCreateNamespace("spec.options.install", spec.Options.Install.CreateNamespace)
	helm.Secret = d.repositorySecret("spec.credentials or spec.tlsConfig", spec.Credentials.Secret, spec.TLSConfig.CASecret, spec.TLSConfig.InsecureSkipTLSVerify)
	if d.parts = []part{p}; spec.ReleaseName == "" {
		d.keepGeneratedNames(proxy)
	}
	d.guess(nil, d.charts...)
	if _, paused := proxy.GetAnnotations()[clusterv1.PausedAnnotation]; paused {
		d.tell("it is paused, and the AddonSet is not; set spec.paused there to hold it too")
	}
}

func (d *draft) readStrategy(strategy string) {
	switch strategy {
	case "", "Continuous":
		d.tell(`deleting it uninstalls its releases, so retire it with "fitout migrate"; a cluster that stops matching the AddonSet keeps the release, unless you set removalPolicy: Uninstall`)
	case "InstallOnce":
		d.entry.SyncPolicy = v1alpha1.SyncOnce
		d.tell("it installs once, so a cluster may run an older version or older values; taking the release over upgrades it once")
	default:
		d.abandon("spec.reconcileStrategy is %q; use Continuous or InstallOnce", strategy)
	}
}

// keepGeneratedNames adds an Addon for each name that CAAPH made up, because a step has one release name for all its clusters.
func (d *draft) keepGeneratedNames(proxy *unstructured.Unstructured) {
	clusters := d.clustersByRelease(proxy)
	if len(clusters) == 0 {
		if !d.tree.Live {
			d.hold(`spec.releaseName is empty, so CAAPH made up a name on each cluster, and the Addon would install a second release; ` +
				`add the output of "kubectl get helmreleaseproxies -A -o yaml" to the input, or check that no cluster runs it`)
		}
		d.parts[0].spec.Steps[0].ReleaseName = defaultReleaseName(d.name)
		return
	}
	var all []string
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		p := d.parts[0]
		p.spec.Steps = slices.Clone(p.spec.Steps)
		p.spec.Steps[0].ReleaseName, p.key = name, name
		p.spec.Skip = skipIf(call("not", named(clusters[name]).template()), "its release has another name")
		d.parts, all = append(d.parts, p), append(all, clusters[name]...)
	}
	d.parts[0].spec.Steps[0].ReleaseName = defaultReleaseName(d.name)
	d.parts[0].spec.Skip = skipIf(named(all).template(), "its release has the name that CAAPH made up")
	d.tell("it becomes %d Addons: one for each release name that CAAPH made up, and one for new clusters; each cluster skips all but one", len(d.parts))
}

// clustersByRelease reads the proxy's HelmReleaseProxies. It holds the entry if a cluster's release name is not known.
func (d *draft) clustersByRelease(proxy *unstructured.Unstructured) map[string][]string {
	clusters, releases := map[string][]string{}, map[string]string{}
	for _, ref := range matchingClusters(proxy) {
		releases[ref.Name] = ""
	}
	for _, object := range d.tree.Others {
		if object.GetKind() == chartproxy.ReleaseKind && keyOf(object).Namespace == d.key.Namespace && object.GetLabels()[chartproxy.Label] == d.key.Name {
			cluster, _, _ := unstructured.NestedString(object.Object, "spec", "clusterRef", "name")
			releases[cluster], _, _ = unstructured.NestedString(object.Object, "spec", "releaseName")
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(releases)) {
		if name := releases[cluster]; name != "" {
			clusters[name] = append(clusters[name], cluster)
		} else {
			d.hold("the release name on cluster %s is not known: no HelmReleaseProxy in the input has it; add that, or check that the cluster has no release", cluster)
		}
	}
	return clusters
}

// matchingClusters are those that the status of a CAAPH or Sveltos object lists.
func matchingClusters(object *unstructured.Unstructured) []input.Key {
	items, _, _ := unstructured.NestedSlice(object.Object, "status", "matchingClusters")
	return seq.Map(items, func(item any) input.Key {
		fields, _ := item.(map[string]any)
		text := func(key string) string { value, _ := fields[key].(string); return value }
		return input.Key{Kind: cmp.Or(text("kind"), clusterv1.ClusterKind), Namespace: text("namespace"), Name: text("name")}
	})
}

// named is the rule for the clusters of these names.
func named(names []string) rule {
	return rule{conditions: []expression{in(nameLabel, names...)}, names: names, selection: v1alpha1.ClusterSelection{Selector: &metav1.LabelSelector{}}}
}

func skipIf(condition, reason string) string {
	return strings.Join([]string{"{{- if " + condition + " -}}", reason, "{{- end -}}\n"}, "\n")
}
