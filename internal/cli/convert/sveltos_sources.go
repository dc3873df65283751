package convert

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const sveltosSecretType = "addons.projectsveltos.io/cluster-profile"

var (
	sveltosDialect = peerDialect(false, [][2]string{{".Cluster", ".Cluster"}, {".KubeadmControlPlane", ".ControlPlane"}, {".InfrastructureProvider", ".InfraCluster"}})
	// referenceDialect is that of a reference's name and namespace.
	referenceDialect = peerDialect(false, [][2]string{{".Cluster", ".Cluster"}, {".ClusterName", ".Cluster.metadata.name"}, {".ClusterNamespace", ".Cluster.metadata.namespace"}})
)

// content is a ConfigMap or Secret that a profile refers to.
type content struct {
	input.Key
	data map[string]string
	// annotated says that Sveltos runs its keys as templates, and template that there is something to run.
	annotated, template bool
	optional            bool
	// referable says that an Addon can name it and get what Sveltos got.
	referable bool
}

func (c content) keys() []string { return slices.Sorted(maps.Keys(c.data)) }

// locate returns the object that a reference names. Its name is a template of fitout's if each cluster has its own.
func (p *profile) locate(ref profileRef) (key input.Key, err error) {
	key = input.Key{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, p.key.Namespace), Name: ref.Name}
	if slices.Contains([]string{"{{.Cluster.metadata.namespace}}", "{{.ClusterNamespace}}"}, strings.ReplaceAll(ref.Namespace, " ", "")) {
		key.Namespace = p.key.Namespace
	}
	switch {
	case ref.Kind != kindConfigMap && ref.Kind != kindSecret:
		err = errors.New("fitout reads no Flux source; deliver its folder with a bundle step")
	case isTemplate(key.Namespace), isTemplate(key.Name) && !p.isHere(key.Namespace):
		err = errors.New("a template chooses it, and a cluster's own data must be in the Cluster's namespace; move it there")
	case isTemplate(key.Name):
		from := referenceDialect
		from.plain = true
		key.Name, err = p.translatePeer(ref.Kind+" "+ref.Name, ref.Name, from)
	}
	return key, err
}

// load reads a ConfigMap or Secret from the input. It refuses a Secret that would have to be copied.
func (p *profile) load(key input.Key) (content, error) {
	c := content{Key: key, data: map[string]string{}, referable: p.isHere(key.Namespace)}
	is := func(meta metav1.ObjectMeta, kind string) bool {
		return key == input.Key{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}
	}
	var annotations map[string]string
	if i := slices.IndexFunc(p.tree.ConfigMaps, func(o corev1.ConfigMap) bool { return is(o.ObjectMeta, kindConfigMap) }); i >= 0 {
		configMap := p.tree.ConfigMaps[i]
		c.data, annotations, c.referable = configMap.Data, configMap.Annotations, c.referable && len(configMap.BinaryData) == 0
	} else if i := slices.IndexFunc(p.tree.Secrets, func(o corev1.Secret) bool { return is(o.ObjectMeta, kindSecret) }); i >= 0 {
		secret := p.tree.Secrets[i]
		if annotations = secret.Annotations; secret.Type != sveltosSecretType {
			return c, fmt.Errorf("its type is not %s, so Sveltos refuses it; set that type", sveltosSecretType)
		}
		for name, value := range secret.Data {
			c.data[name] = string(value)
		}
	} else {
		return c, errors.New(cmp.Or(p.tree.Broken[key], "it was not found; add it to the input"))
	}
	for _, annotation := range []string{"projectsveltos.io/lua", "projectsveltos.io/subresources"} {
		if _, set := annotations[annotation]; set {
			return c, fmt.Errorf("its annotation %s has no equivalent; write it as plain YAML or a template", annotation)
		}
	}
	_, c.annotated = annotations["projectsveltos.io/template"]
	c.template = c.annotated && slices.ContainsFunc(slices.Collect(maps.Values(c.data)), isTemplate)
	switch c.referable = c.referable && !c.template; {
	case key.Kind == kindSecret && c.template:
		return c, errors.New("it is a template, and secret content is not copied to translate it; rewrite it as one of fitout's, and name it in the Addon")
	case key.Kind == kindSecret && !c.referable:
		return c, fmt.Errorf("a set reads only its own namespace, and secret content is not copied; put it in %s", p.key.Namespace)
	}
	return c, nil
}

func (p *profile) reportCopy(c content) {
	p.tell("%s is copied, because it is a template or cannot be read from the set's namespace; edits to it will not arrive", c.Key)
}

// readPolicies makes one add-on of all policyRefs. They are in no Helm release yet, so one that is left out deletes nothing.
func (p *profile) readPolicies() {
	var sources []v1alpha1.ManifestSource
	whole := true
	for i, ref := range p.spec.PolicyRefs {
		field := indexed("spec.policyRefs", i)
		p.reportTier(field, ref.Tier)
		from, err := p.policySources(field, ref)
		if err != nil {
			p.leaveOut("%s is left out: %v", strings.TrimSpace(field+" "+input.Key{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}.String()), err)
			continue
		}
		for _, source := range from {
			whole = whole && !source.Template && source.URL+source.ClusterConfigMap+source.ClusterSecret == ""
		}
		sources = withAll(sources, from...)
	}
	if len(sources) == 0 {
		return
	}
	spec := specOf(sources)
	p.readNamespaces(&spec, whole)
	if whole {
		p.fetched.ConfigMaps, p.fetched.Secrets = p.tree.ConfigMaps, p.tree.Secrets
		if err := p.tryRender(spec); err != nil {
			p.hold("spec.policyRefs cannot be delivered as one step: %v; correct that in the Addon", err)
		}
	}
	p.warnIfLarge(len(asJSON(spec)))
	p.parts = append(p.parts, part{key: manifestsStep, spec: spec})
}

func (p *profile) policySources(field string, ref policyRef) ([]v1alpha1.ManifestSource, error) {
	if ref.DeploymentType != "" && ref.DeploymentType != "Remote" {
		return nil, fmt.Errorf("its deploymentType is %s, and fitout delivers nothing to the management cluster; apply that there yourself", ref.DeploymentType)
	}
	if remote := ref.RemoteURL; remote != nil {
		if !strings.HasPrefix(remote.URL, "http") || remote.Template || isTemplate(remote.URL) {
			return nil, errors.New("only a plain HTTP download is carried over; put the content in a ConfigMap")
		}
		p.tell("%s: fitout does not poll a URL for changes; name one whose content stays the same", field)
		return []v1alpha1.ManifestSource{{URL: remote.URL, Credentials: p.repositorySecret(field, remote.SecretRef, corev1.SecretReference{}, false)}}, nil
	}
	key, err := p.locate(ref.profileRef)
	if err != nil {
		return nil, err
	}
	if isTemplate(key.Name) {
		p.hold(`%s is each cluster's own %s, which must now exist, be no template, and have the label %s: "true"; see to that`, field, key.Kind, v1alpha1.SourceLabel)
		return []v1alpha1.ManifestSource{{ClusterConfigMap: nameIf(key, kindConfigMap), ClusterSecret: nameIf(key, kindSecret)}}, nil
	}
	c, err := p.load(key)
	if err != nil {
		return nil, err
	}
	return p.manifestSources(c)
}

func nameIf(key input.Key, kind string) string {
	if key.Kind != kind {
		return ""
	}
	return key.Name
}

func (p *profile) manifestSources(c content) ([]v1alpha1.ManifestSource, error) {
	var sources []v1alpha1.ManifestSource
	var all []manifest.Object
	for _, key := range c.keys() {
		source := v1alpha1.ManifestSource{Inline: c.data[key], Template: c.template && isTemplate(c.data[key])}
		var objects []manifest.Object
		var err error
		if source.Template {
			source.Inline, err = p.translatePeer(c.String()+", key "+key, source.Inline, sveltosDialect)
		} else {
			objects, err = manifest.Parse([]byte(source.Inline))
		}
		if err != nil {
			return nil, fmt.Errorf("key %s: %w", key, err)
		}
		if all = append(all, objects...); source.Template || len(objects) > 0 {
			sources = append(sources, source)
		}
	}
	p.manifests = append(p.manifests, all...)
	if c.referable {
		return []v1alpha1.ManifestSource{{ConfigMap: nameIf(c.Key, kindConfigMap), Secret: nameIf(c.Key, kindSecret)}}, nil
	}
	p.reportCopy(c)
	if i := slices.IndexFunc(all, holdsSecret); i >= 0 {
		p.tell("the Addon holds %s as plainly as the ConfigMap did; before you commit it, move that to a Secret and name it in the step", refOf(all[i]).Describe())
	}
	return sources, nil
}

// readNamespaces stands in for Sveltos, which creates the namespace of each object. A step creates only its own.
func (p *profile) readNamespaces(spec *v1alpha1.AddonSpec, whole bool) {
	made := []string{"", metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}
	for _, chart := range p.parts {
		made = append(made, chart.spec.Namespace)
	}
	var missing []string
	usesDefault := !whole
	for _, object := range p.manifests {
		if refOf(object).IsNamespace() {
			made = append(made, object.Name)
		}
		namespaced, known := refOf(object).BuiltinScope()
		if usesDefault = usesDefault || object.Namespace == "" && (namespaced || !known); namespaced || !known {
			missing = withAll(missing, object.Namespace)
		}
	}
	missing = slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(made, name) })
	if !slices.ContainsFunc(p.spec.PolicyRefs, func(ref policyRef) bool { return !ref.SkipNamespaceCreation }) {
		return
	}
	if len(missing) > 0 && !usesDefault {
		spec.Namespace, missing = missing[0], missing[1:]
	}
	if len(missing) > 0 {
		// A profile that it depends on may well make them.
		p.note(len(p.spec.DependsOn) == 0, "the creation of namespace %s is left out: a step creates only its own; add a Namespace object, unless another add-on makes it", words.Some(missing))
	}
	if !whole {
		p.tell("Sveltos creates the namespace of each object, and fitout does not; check that the objects from templates and downloads have theirs")
	}
}
