package input

import (
	"slices"
	"strings"
	"testing"
)

type mistake struct {
	text string
	want []string
}

func edit(text, old, replacement string) string {
	return strings.Replace(text, old, replacement, 1)
}

func says(text string, want ...string) mistake {
	return mistake{text, want}
}

func mistakes() []mistake {
	return []mistake{
		says(set+"      vresion: v1\n", `<stdin>:9: AddonSet default/s: spec.addons[0].vresion: unknown field; did you mean "version"?`),
		says(edit(set, "selector", "selecter"), `:6: AddonSet default/s: spec.clusters.selecter: unknown field; did you mean "selector"?`),
		says(set+"  strategy: Reconcile\n", "spec.strategy: unknown field; use one of addons, clusters,"),
		says(set+"      version: 1.30\n", `:9: AddonSet default/s: spec.addons[0].version: 1.30 is read as a number, not as text; quote it: "1.30"`),
		says(addon+"  versions: [{version: v1, kubernetes: 1.30}]\n", `spec.versions[0].kubernetes: 1.30 is read as a number`),
		says(edit(set, "{}", "{matchLabels: {a.b/cni: yes}}"), `spec.clusters.selector.matchLabels[a.b/cni]: yes is read as a boolean, not as text; quote it: "yes"`),
		says(edit(set, "{}", "{matchExpressions: [{key: a, operator: in, values: [b]}]}"), `matchExpressions[0].operator: "in" is not one of In, NotIn, Exists, DoesNotExist; did you mean "In"?`),
		says(edit(set, "{}", "{matchExpressions: [{key: a, operator: In}]}"), "matchExpressions[0].values: is missing"),
		says(edit(set, "{}", "{matchLabels: {a: b c}}"), `spec.clusters.selector.matchLabels: "b c" is not valid`),
		says(edit(set, "selector: {}", "selector:"), ":5: AddonSet default/s: spec.clusters: set classes, selector or both"),
		says(set+"      removalPolicy: keep\n      adopt: 'true'\n    - name: calico\n  rollout: {soak: 1d, maxInFlight: 0}\n",
			`:9: AddonSet default/s: spec.addons[0].removalPolicy: "keep" is not one of Keep, Uninstall; did you mean "Keep"?`,
			":10: AddonSet default/s: spec.addons[0].adopt: is text; write true or false",
			`:11: AddonSet default/s: spec.addons[1]: "calico" is in the list twice`,
			":12: AddonSet default/s: spec.rollout.maxInFlight: maxInFlight is a number from 1",
			":12: AddonSet default/s: spec.rollout.soak: is not a duration"),
		says(set+"      values: text\n", "spec.addons[0].values: must be of type object"),
		says(set+"      name: olm\n", `:9: AddonSet default/s: duplicate key "name", first at line 8`),
		says(edit(set, "{name: s}", "{name: My_Set}"), `:3: AddonSet default/My_Set: metadata.name: "My_Set" is not valid; a name has`),
		says(edit(set, "{name: s}", "{}"), ":3: AddonSet: metadata.name: is missing"),
		says(edit(addon, "configMap: m", "url: 'https://me:hunter2@example.com/a'"), "manifests[0].url: the value is not valid; it should match"),
		says(edit(addon, "configMap", "configmap"), `did you mean "configMap"?`),
		says(edit(set, "AddonSet", "AddOnSet"), `:2: AddOnSet default/s: kind: unknown kind "AddOnSet"; did you mean "AddonSet"?`),
		says(edit(set, "v1alpha1", "v1"), `:1: AddonSet default/s: apiVersion: unknown apiVersion "fitout.cluster.x-k8s.io/v1"; did you mean "fitout.cluster.x-k8s.io/v1alpha1"?`),
		says(edit(set, "fitout.", "fitotu."), "unknown apiVersion"),
		says(edit(set, "fitout.", "addons."), "unknown apiVersion"),
		says(edit(set, "apiVersion", "apiversion"), "apiVersion: is missing"),
		says(edit(cluster, "kind: Cluster", "kind: Clutser"), `did you mean "Cluster"?`),
		says(edit(cluster, "cluster.x", "clusters.x"), `did you mean "cluster.x-k8s.io/v1beta2"?`),
		says(edit(cluster, "topology", "topolgy"), `:7: Cluster default/c: spec.topolgy: unknown field; did you mean "topology"?`),
		says(edit(cluster, "labels", "lables"), `metadata.lables: unknown field; did you mean "labels"?`),
		says(cluster+"  clusterNetwork: {cidrBlocks: [10.0.0.0/8]}\n", "spec.clusterNetwork.cidrBlocks: unknown field"),
		says(edit(cluster, "classRef: {name: aws}", "class: aws"), "spec.topology.class"),
		says(edit(cluster, "v1beta2", "v1beta1"), "spec.topology.class"),
		says(edit(cluster, "v1.34.0", "1.30"), `:9: Cluster default/c: spec.topology.version: 1.30 is read as a number`),
		says(edit(cluster, "dev", "true"), `metadata.labels.env: true is read as a boolean`),
		says(namespace+"  labels: {tier: 1}\n", `Namespace prod: metadata.labels.tier: 1 is read as a number`),
		says(edit(cluster, "name: c", "name: ${NAME}-1")+"    variables: [{name: region, value: '${REGION:=eu}'}]\n  clusterNetwork:\n    pods:\n      cidrBlocks: ${CIDRS}\n",
			":4: Cluster default/${NAME}-1: metadata.name: ${NAME} is not substituted; run envsubst",
			":10: Cluster default/${NAME}-1: spec.topology.variables[0].value: ${REGION:=eu} is not", ":13: Cluster default/${NAME}-1: spec.clusterNetwork.pods.cidrBlocks: ${CIDRS} is not"),
		says(set+"      version: ${CALICO}\n", "spec.addons[0].version: ${CALICO} is not substituted"),
		says(join(cluster, edit(edit(cluster, "v1beta2", "v1beta1"), "classRef: {name: aws}", "class: aws")), ":11: Cluster default/c: defined twice, here and at <stdin>:1"),
		says(join(addon, configMap, configMap), ":13: ConfigMap default/m: defined twice, here and at <stdin>:9"),
		says(join(addon, configMap+"data: {a: x, a: z}\n"), `:12: ConfigMap default/m: duplicate key "a"`),
		says(join(namespace, namespace+"  labels: {a: b}\n"), "Namespace prod: defined twice"),
		says(set+"apiVersion: apps/v1\nkind: Deployment\n", "put --- between two objects", "put --- between two objects"),
		says(join(set, "spec: {}\n"), ":10: the document has no apiVersion and kind"),
		says(join("kind: [\n", set+"      x: 1\n"), ":1: not valid YAML", ":11: AddonSet default/s: spec.addons[0].x: unknown field"),
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range mistakes() {
		_, err := readText(c.text)
		wantLines(t, err, c.want...)
	}
}

func TestWhatIsNoMistake(t *testing.T) {
	for _, c := range []mistake{
		says(set + "      values: {a: '${HOME}', version: 1.5}\n      valuesTemplate: 'a: ${HOME}'\n"),
		says(edit(addon, "configMap: m", "inline: 'a: ${HOME}'") + "    - name: k\n      kustomize: {files: {kustomization.yaml: '${A}'}}\n"),
		says(cluster + "    variables: [{name: commands, value: ['echo ${HOSTNAME}']}]\n"),
		says(join(namespace, namespace, configMap, configMap)),
		says("", "<stdin>: it holds no document"),
		says("apiVersion: k3s.cattle.io/v1\nkind: Addon\nmetadata: {name: a}\n"),
		says(join(cluster, "apiVersion: fleet.cattle.io/v1alpha1\nkind: Cluster\nmetadata: {name: c}\n")),
		says(own + "kind: ClusterAddons\nmetadata: {name: c}\nspec: {addons: [{name: a, set: x/y, revision: r, revisionNamespace: x}]}\n"),
		says(set+"      values: {image: {tag: 1.30}}\n", `:9: AddonSet default/s: spec.addons[0].values.image.tag: 1.30 is read as the number 1.3`),
		says(cluster+"    variables: [{name: etcdVersion, value: 3.10}]\n", "3.10 is read as the number 3.1"),
		says(cluster+"    wrokers: {}\n", `:10: Cluster default/c: spec.topology.wrokers: unknown field; did you mean "workers"?`),
		says(edit(cluster, "v1beta2", "v1alpha4"), "skipped: Cluster API no longer serves this version"),
		says(edit(configMap, "ConfigMap", "Configmap"), `did you mean "ConfigMap"?`),
		says("apiVersion: apps/v1\nkind: Deployment\nspec: {args: [${A}]}\n", ":3: skipped this Deployment"),
	} {
		if tree, err := readText(c.text); err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if !slices.EqualFunc(tree.Warnings, c.want, strings.Contains) {
			t.Errorf("%s\n got %q\nwant %q", c.text, tree.Warnings, c.want)
		}
	}
}
