package convert

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
)

const (
	kindClusterProfile = "ClusterProfile"
	kindProfile        = "Profile"
	usualTier          = 100
)

var sveltosVersion = schema.GroupVersion{Group: "config.projectsveltos.io", Version: "v1beta1"}

// profile is a Sveltos ClusterProfile or Profile being converted for the clusters of one namespace.
type profile struct {
	*draft
	object *unstructured.Unstructured
	spec   profileSpec
	// manifests are the objects of its policyRefs, as far as they are known without a cluster.
	manifests []manifest.Object
}

// readProfiles converts profiles together, because Sveltos also gives a profile to the clusters of those that depend on it.
func readProfiles(all []*profile, clusters []*clusterv1.Cluster) []*profile {
	for _, p := range all {
		p.decode()
	}
	var converted []*profile
	for _, p := range all {
		givers := p.withDependents(all)
		namespaces := p.namespaces(givers, clusters)
		if p.abandoned {
			converted = append(converted, p)
			continue
		}
		for _, namespace := range namespaces {
			d := *p.draft
			d.key.Namespace = namespace
			local := &profile{draft: &d, object: p.object, spec: p.spec}
			local.read(givers)
			converted = append(converted, local)
		}
	}
	return converted
}

func (p *profile) decode() {
	object := p.object
	// Before v1beta1 the selector was text.
	if text, _, err := unstructured.NestedString(object.Object, "spec", "clusterSelector"); err == nil && text != "" {
		selector, err := metav1.ParseToLabelSelector(text)
		if err != nil {
			p.abandon("spec.clusterSelector cannot be read: %v; write it with matchLabels and matchExpressions", err)
			return
		}
		object = object.DeepCopy()
		object.Object["spec"].(map[string]any)["clusterSelector"] = selector
	}
	if !p.decodeSpec(object, &p.spec) || !p.checkSelector("spec.clusterSelector", p.spec.ClusterSelector) {
		p.spec = profileSpec{}
	}
	if p.key.Kind == kindProfile {
		p.confine()
	}
	p.reportUnsupported()
}

// confine moves the references that Sveltos reads in a Profile's own namespace, whichever they name.
func (p *profile) confine() {
	for i := range p.spec.ClusterRefs {
		p.spec.ClusterRefs[i].Namespace = p.key.Namespace
	}
	for i := range p.spec.PolicyRefs {
		ref := &p.spec.PolicyRefs[i]
		if ref.Namespace = ""; ref.RemoteURL != nil {
			ref.RemoteURL.SecretRef.Namespace = ""
		}
	}
	for i := range p.spec.HelmCharts {
		config := &p.spec.HelmCharts[i].RegistryCredentialsConfig
		config.Credentials.Namespace, config.CA.Namespace = "", ""
	}
}

func (p *profile) reportUnsupported() {
	if len(p.spec.SetRefs) > 0 {
		p.leaveOut("spec.setRefs is left out: an AddonSet does not choose among clusters; label those that the set has chosen, and select by that")
	}
	if len(p.spec.TemplateResourceRefs) > 0 {
		p.leaveOut("spec.templateResourceRefs is left out: templates see only the cluster's own objects; take a ConfigMap's or Secret's content from valuesFrom")
	}
	if len(p.spec.KustomizationRefs) > 0 {
		p.leaveOut("spec.kustomizationRefs is left out: fitout reads no Flux source or archive; put the files in a kustomize step, or deliver their folder with a bundle step")
	}
	if tenant := p.object.GetLabels()["projectsveltos.io/serviceaccount-name"]; tenant != "" {
		p.hold("the limit to the rights of the tenant %s is left out: an add-on is installed with all rights; name a ServiceAccount with the tenant's in the AddonSet's serviceAccount", tenant)
	}
	p.reportTier("spec", p.spec.Tier)
}

func (p *profile) reportTier(field string, tier int) {
	if tier != 0 && tier != usualTier {
		p.leaveOut("%s.tier is left out: no add-on wins over another, and two that share an object or a release are a conflict; make their selectors exclude each other", field)
	}
}

func (p *profile) read(givers []*profile) {
	p.chooseName()
	p.readCharts()
	charts := len(p.parts)
	p.readPolicies()
	if len(p.parts) == 0 {
		p.abandon("it has no chart or manifests that can be carried over")
	}
	if p.abandoned {
		return
	}
	p.guessEach(charts)
	p.readSyncMode()
	p.readRemoval()
	p.readPatches()
	p.readChecks(charts)
	p.readDriftExclusions()
	p.selectClusters(givers)
	if limit := p.spec.MaxUpdate; limit != nil && strings.TrimSuffix(limit.String(), "%") != "0" {
		p.rollout().MaxInFlight = limit
	}
}

// guessEach gives each part its role and bootstrap, and its place in the order. The first parts are the charts.
func (p *profile) guessEach(charts int) {
	if len(p.parts) == 1 {
		p.parts[0].key = ""
		p.guess(p.manifests, p.charts...)
		return
	}
	var roles []string
	for i := range p.parts {
		spec := &p.parts[i].spec
		if i < charts {
			p.guess(nil, p.charts[i])
		} else {
			p.guess(p.manifests)
		}
		if !slices.Contains(roles, p.addon.Role) { // a cluster takes one add-on of a role
			spec.Role, roles = p.addon.Role, append(roles, p.addon.Role)
		}
		spec.Bootstrap, p.addon.Role, p.addon.Bootstrap = p.addon.Bootstrap, "", false
	}
	p.order(charts)
	p.tell("it becomes %d Addons: one for each chart, and one for any policyRefs", len(p.parts))
}

// order has each chart wait for the one before. Sveltos waits only until that is installed, and not until it is ready.
// So what a CNI or a cloud controller may need, which is the charts before it and the manifests, goes with it and waits for nothing.
func (p *profile) order(charts int) {
	for i := charts - 1; i > 0; i-- {
		if p.parts[i].spec.Bootstrap {
			p.parts[i-1].spec.Bootstrap = true
		} else if !p.spec.ContinueOnError {
			p.parts[i].after = []int{i - 1}
		}
	}
	if charts == len(p.parts) {
		return
	}
	// Manifests may hold what a chart's pods need, so they wait only if all of them may need a chart's CRDs.
	last := &p.parts[charts]
	if last.spec.Bootstrap = p.isBootstrap(); !last.spec.Bootstrap && len(p.manifests) > 0 && !slices.ContainsFunc(p.manifests, isBuiltin) {
		for i := range charts {
			last.after = append(last.after, i)
		}
	}
}

func isBuiltin(object manifest.Object) bool {
	_, known := refOf(object).BuiltinScope()
	return known
}

func (p *profile) isBootstrap() bool {
	return p.addon.Bootstrap || slices.ContainsFunc(p.parts, func(each part) bool { return each.spec.Bootstrap })
}

func (p *profile) readSyncMode() {
	p.entry.Adopt, p.entry.DriftPolicy = true, v1alpha1.DriftReport
	switch p.spec.SyncMode {
	case "", "Continuous":
	case "ContinuousWithDriftDetection":
		p.entry.DriftPolicy = ""
	case "OneTime":
		p.entry.SyncPolicy = v1alpha1.SyncOnce
		p.tell("it installs once, so a cluster may run older content; taking that over upgrades it once")
	case "DryRun":
		p.entry.Paused = true
		p.tell(`it is a dry run, so its entries have paused: true; "fitout diff" shows what they would change`)
	default:
		p.abandon("spec.syncMode is %q; use Continuous, ContinuousWithDriftDetection, OneTime or DryRun", p.spec.SyncMode)
	}
	for _, annotation := range []string{"profile.projectsveltos.io/paused", clusterv1.PausedAnnotation} {
		if _, paused := p.object.GetAnnotations()[annotation]; paused {
			p.set.Paused = true
			p.tell("it is paused, and so is the AddonSet")
		}
	}
}

func (p *profile) readRemoval() {
	switch p.spec.StopMatchingBehavior {
	case "LeavePolicies":
	case "", "WithdrawPolicies":
		p.entry.RemovalPolicy = v1alpha1.RemovalUninstall
		p.tell("deleting it uninstalls what it delivered; first set stopMatchingBehavior: LeavePolicies, and check that each of its ClusterSummaries has that")
	default:
		p.abandon("spec.stopMatchingBehavior is %q; use WithdrawPolicies or LeavePolicies", p.spec.StopMatchingBehavior)
	}
}

// dependsOn reports whether the profile names the other, which is of its own kind and namespace.
func (p *profile) dependsOn(other *profile) bool {
	return other.key.Kind == p.key.Kind && other.key.Namespace == p.key.Namespace && slices.Contains(p.spec.DependsOn, other.key.Name)
}

// withDependents returns the profile and all that depend on it, directly or not.
func (p *profile) withDependents(all []*profile) []*profile {
	found := []*profile{p}
	for i := 0; i < len(found); i++ {
		for _, other := range all {
			if other.dependsOn(found[i]) {
				found = withAll(found, other)
			}
		}
	}
	return found
}

// readDependencies converts dependsOn. It runs last, because it needs the final names of the other add-ons.
func (p *profile) readDependencies(all []*profile) {
	for _, name := range p.spec.DependsOn {
		i := slices.IndexFunc(all, func(other *profile) bool { return other.key.Name == name && p.dependsOn(other) && !other.abandoned })
		if i < 0 {
			p.leaveOut("spec.dependsOn %s is left out: it is not among the converted objects; convert them together, or name an add-on in the Addon's dependsOn", name)
			continue
		}
		for part := range all[i].parts {
			p.addon.DependsOn = withAll(p.addon.DependsOn, all[i].partName(part))
		}
	}
	for _, dependent := range p.withDependents(all)[1:] {
		if _, given := option(p.draft, p.options.Bootstrap); !given && dependent.isBootstrap() && !p.addon.Bootstrap {
			p.addon.Bootstrap = true
			p.tell("it gets bootstrap: true, because %s waits for it; --bootstrap %s=false overrides that", dependent.key.Name, p.key.Name)
		}
	}
}

// keepBootstrap spares a cluster's network and cloud controller the uninstall that a slip in a label would start.
func (p *profile) keepBootstrap() {
	if p.isBootstrap() && p.entry.RemovalPolicy == v1alpha1.RemovalUninstall {
		p.entry.RemovalPolicy = ""
		p.tell("a cluster needs it to run, so one that stops matching now keeps it; set removalPolicy: Uninstall to withdraw it as Sveltos does")
	}
}
