package convert_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const suppliedVersion = "1.2.3"

func newSite(name, class, controlPlane string, labels object) site {
	provider := func(group, kind string, spec object) (whole, ref object) {
		return object{"apiVersion": group + "/v1beta2", "kind": kind, "metadata": object{"name": name, "namespace": "default"}, "spec": spec},
			object{"apiGroup": group, "kind": kind, "name": name}
	}
	plane, planeRef := provider("controlplane.cluster.x-k8s.io", controlPlane, object{"version": "v1.34.1", "replicas": 3})
	infrastructure, infrastructureRef := provider("infrastructure.cluster.x-k8s.io", "AWSCluster", object{"region": "eu-west-1"})
	return site{controlPlane: plane, infrastructure: infrastructure, cluster: object{
		"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster",
		"metadata": object{"name": name, "namespace": "default", "labels": labels, "annotations": object{"extra": "x: 1\nz: [2]"}},
		"spec": object{
			"clusterNetwork":  object{"pods": object{"cidrBlocks": []any{"10.1.0.0/16", "fd00:1::/56"}}},
			"topology":        object{"classRef": object{"name": class}, "version": "v1.34.1"},
			"controlPlaneRef": planeRef, "infrastructureRef": infrastructureRef,
		},
	}}
}

// mirrorFor holds, for each chart and version that the sites get, a stand-in that takes any values.
func mirrorFor(t *testing.T, spec object, sites []site) string {
	t.Helper()
	folder := t.TempDir()
	for _, s := range sites {
		helm := mapAt(s.fleetOptions(t, spec), "helm")
		if chart, version := textAt(helm, "chart"), cmp.Or(textAt(helm, "version"), suppliedVersion); chart != "" {
			archive := sourcetest.Package(t, chart, version, map[string]string{"templates/a.yaml": item("a", "{{ len .Values }}")})
			must(t, os.WriteFile(filepath.Join(folder, chart+"-"+version+".tgz"), archive, 0o600))
		}
	}
	return folder
}

// compareWithFleet wants, on each site, the release and values that Fleet would give it. It returns how many get one.
func compareWithFleet(t *testing.T, text string, sites []site, flags ...string) (delivered int) {
	t.Helper()
	source := documents(t, text)[0]
	spec := mapAt(source, "spec")
	texts := []string{text}
	for _, s := range sites {
		texts = append(texts, stream(t, s.cluster, s.controlPlane, s.infrastructure))
	}
	converted := fitout(t, texts, append([]string{"convert"}, flags...)...)
	if spec["insecureSkipTLSVerify"] == true {
		converted.want(t, 1, `^([^e].*\n)*error: .*insecureSkipTLSVerify is left out.*\n([^e].*\n)*$`)
	} else {
		converted.want(t, 0)
	}
	if strings.Contains(strings.ToLower(converted.stdout), "insecure") {
		t.Errorf("TLS verification is off in:\n%s", converted.stdout)
	}
	all := rendered(t, append(texts, converted.stdout), mirrorFor(t, spec, sites))
	for _, s := range sites {
		var got, want []object
		for _, o := range all {
			if textAt(o, "metadata", "labels", "cluster.x-k8s.io/cluster-name") == s.name() {
				got = append(got, release(mapAt(o, "spec"), "", mapAt(o, "spec", "helm", "values")))
			}
		}
		if options := s.fleetOptions(t, spec); options != nil {
			want = append(want, release(options, textAt(source, "metadata", "name"), s.fleetValues(t, mapAt(options, "helm"))))
			delivered++
		}
		if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("cluster %s (-Fleet +fitout):\n%s\n%s", s.name(), diff, converted.stdout)
		}
	}
	return delivered
}

func release(spec object, defaultName string, values object) object {
	return object{
		"name": cmp.Or(textAt(spec, "helm", "releaseName"), defaultName), "namespace": cmp.Or(textAt(spec, "namespace"), textAt(spec, "defaultNamespace"), "default"),
		"repo": textAt(spec, "helm", "repo"), "chart": textAt(spec, "helm", "chart"), "version": cmp.Or(textAt(spec, "helm", "version"), suppliedVersion), "values": values,
	}
}

func TestRealFleetFiles(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testdata.Path(t, "peers"), "*.yaml"))
	if must(t, err); len(files) == 0 {
		t.Fatal("no files")
	}
	aws, azure := object{"cni": "calico", "csi": "aws-ebs-csi-driver", "cloud-provider": "aws"}, object{"cloud-provider": "azure"}
	sites := []site{
		newSite("aws-1", "aws-kubeadm-example", "KubeadmControlPlane", aws), newSite("aws-2", "aws-kubeadm-example", "RKE2ControlPlane", aws),
		newSite("aws-3", "aws-rke2-example", "RKE2ControlPlane", aws), newSite("unlabelled", "aws-kubeadm-example", "KubeadmControlPlane", object{}),
		newSite("azure-1", "azure-kubeadm-example", "KubeadmControlPlane", azure), newSite("azure-2", "azure-rke2-example", "RKE2ControlPlane", azure),
		newSite("docker-demo", "docker-rke2-example", "RKE2ControlPlane", object{"cni": "calico"}),
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			content, err := os.ReadFile(file)
			must(t, err)
			text, source := string(content), documents(t, string(content))[0]
			var flags []string
			if name := textAt(source, "metadata", "name"); source["kind"] != "Bundle" && textAt(source, "spec", "helm", "version") == "" {
				fitout(t, []string{text}, "convert").want(t, 1, "has no version.* --chart-version "+name+"=VERSION")
				flags = []string{"--chart-version", name + "=" + suppliedVersion}
			}
			if compareWithFleet(t, text, sites, flags...) == 0 {
				t.Error("no cluster gets it, so nothing was compared")
			}
			for _, resource := range listAt(source, "spec", "resources") {
				s := sites[0]
				texts := []string{text, stream(t, s.cluster, s.controlPlane, s.infrastructure), fitout(t, []string{text}, "convert").stdout}
				if diff := gocmp.Diff(documents(t, textAt(resource, "content")), rendered(t, texts, t.TempDir(), "--manifests")); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

// helmOp takes more lines of spec.helm, and more lines of spec.
func helmOp(helm, spec string) string {
	if !strings.Contains(spec, "targets:") {
		spec += "\ntargets: [{clusterSelector: {}}]"
	}
	return `apiVersion: fleet.cattle.io/v1alpha1
kind: HelmOp
metadata: {name: app}
spec:
  helm:
    repo: https://charts.example.com
    chart: app
    version: 1.0.0
    ` + strings.ReplaceAll(helm, "\n", "\n    ") + "\n  " + strings.ReplaceAll(spec, "\n", "\n  ") + "\n"
}

func someSites() []site {
	return []site{
		newSite("dev-eu", "small", "KubeadmControlPlane", object{"env": "dev", "region": "eu", "size": "3", "on": "true"}),
		newSite("dev-us", "large", "RKE2ControlPlane", object{"env": "dev", "region": "us", "size": "1.50", "on": "maybe"}),
		newSite("prod-eu", "large", "KubeadmControlPlane", object{"env": "prod", "region": "eu", "size": "", "on": "false"}),
		newSite("other", "small", "KubeadmControlPlane", object{"size": "big", "on": "no"}),
	}
}

func TestTemplatesGiveFleetsValues(t *testing.T) {
	for name, helm := range map[string]string{
		"strings that Fleet reads as other types": `templateValues:
  bare: ${ .ClusterLabels.size }
  nested: |
    number: ${ .ClusterLabels.size }
    quoted: "${ .ClusterLabels.size }"
    single: '${ index .ClusterLabels "on" }'
    flag: ${ index .ClusterLabels "on" }
    text: v${ .ClusterLabels.size }
    digits: 1${ .ClusterLabels.size }
    either: ${ if hasKey .ClusterLabels "env" }${ .ClusterLabels.size }${ else }none${ end }
    replicas: ${ .ClusterValues.ControlPlane.spec.replicas }
    block: |
      size: ${ .ClusterLabels.size }
    flow: [${ range .ClusterValues.Cluster.spec.clusterNetwork.pods.cidrBlocks }${ quote . }, ${ end }]`,
		"printed YAML": `templateValues:
  whole: ${ .ClusterAnnotations.extra }
  beside: "a: 0\n${ .ClusterAnnotations.extra }"
  indented: "a:${ .ClusterAnnotations.extra | nindent 2 }\nb: 1"
  json: ${ toJson .ClusterValues.Cluster.spec.clusterNetwork.pods.cidrBlocks }`,
		"dot, variables and chains": `templateValues:
  a: |-
    ${- $name := .ClusterName }
    ${- with .ClusterValues.InfrastructureCluster }
    region: ${ .spec.region }-${ $.ClusterNamespace }-${ $name }
    ${- end }
    ${- with .ClusterValues }
    inner: ${ .Cluster.metadata.name }
    ${- end }
    ${- /* .ClusterValues.gone */}
    literal: .ClusterName ${ ".ClusterName }" }
    chain: ${ (index .ClusterValues "ControlPlane").kind }
    class: ${ index .ClusterLabels "clusterclass-name.fleet.addons.cluster.x-k8s.io" }
    root: ${ get . "ClusterName" }
    ${- if eq (get .ClusterLabels "env") "dev" }
    tier: 1
    ${- else if eq (get .ClusterLabels "env") "prod" }
    tier: 2
    ${- else }
    tier: 3
    ${- end }
    list:
    ${- range $i, $cidr := .ClusterValues.Cluster.spec.clusterNetwork.pods.cidrBlocks }
    - ${ $i }: ${ $cidr -}  ${ "" }
    ${- end }`,
		"braces stay text": `values: {fixed: "{{ .Release.Name }}", mixed: "{{ .Values.x }} {${ .ClusterName }}"}
templateValues: {"a: {{b": 'c: "{{ x }} ${ .ClusterName }"'}`,
		"an entry replaces its key": `values: {a: {gone: 1, kept: 1}, b: {gone: 1}, c: {kept: 9007199254740, none: null}}
templateValues: {a: "kept: ${ .ClusterName }", b: "fixed: yes", empty: ""}`,
		"templates in values": `values:
  size: ${ .ClusterLabels.size }
  deep: {list: [{name: "x-${ .ClusterName }", label: global.fleet.clusterLabels.env}], size: global.fleet.clusterLabels.size}
  long: ${ if hasKey .ClusterLabels "env" }a rather long text that is folded when written as YAML for ${ .ClusterName } and more${ end }`,
		"a variable from another key": `values:
  first: '${ $zone := "north" }${ $zone }'
  second: "${ $zone }-b"
  fixed: {a: 1, label: global.fleet.clusterLabels.env}`,
		"a variable that another key changes": `values: {a: '${ $n := .ClusterName }${ $n }', b: '${ $n = "other" }${ $n }'}`,
		"a block over several keys":           `values: {a: 'x${ if hasKey .ClusterLabels "env" }', b: 1, c: 'y${ end }', d: 2}`,
		"templates off": `disablePreProcess: true
values: {a: "${ .ClusterName }", b: {text: "${HOME}", label: global.fleet.clusterLabels.env}}
templateValues: {c: "1"}`,
	} {
		t.Run(name, func(t *testing.T) { compareWithFleet(t, helmOp(helm, ""), someSites()) })
	}
}

func TestTargetsReachFleetsClusters(t *testing.T) {
	expand := strings.NewReplacer(
		"DEV", "clusterSelector: {matchLabels: {env: dev}}", "PROD", "clusterSelector: {matchLabels: {env: prod}}",
		"EU", "clusterSelector: {matchLabels: {region: eu}}", "ALL", "clusterSelector: {}", "CLASS", "clusterclass-name.fleet.addons.cluster.x-k8s.io",
	).Replace
	for name, c := range map[string]struct {
		spec string
		// has are the fields, among skip, overrides and classes, that the result should need.
		has string
	}{
		"two values of a label": {"targets: [{DEV}, {PROD}]", ""},
		"two labels":            {"targets: [{DEV}, {EU}]", "skip"},
		"classes":               {"targets: [{clusterSelector: {matchLabels: {CLASS: small}}}, {clusterGroup: large.default}]", "classes"},
		"not a class":           {"targets: [{clusterSelector: {matchExpressions: [{key: CLASS, operator: NotIn, values: [small]}, {key: env, operator: Exists}]}}]", "skip"},
		"a name":                {"targets: [{clusterName: other}, {clusterName: dev-eu, PROD}]", "skip"},
		"doNotDeploy":           {"targets: [{DEV, clusterName: dev-eu}, {DEV, doNotDeploy: true}, {ALL}]", "skip"},
		"overrides":             {"targets: [{DEV, helm: {version: 2.0.0, values: {a: {b: 2}}}}, {EU, helm: {values: {a: {b: 3}}}}, {ALL}]", "overrides"},
		"first match only":      {"targets: [{DEV, helm: {values: {x: '{{'}}}, {EU, helm: {values: {a: {b: 3}}}}, {ALL}]", ""},
		"templates by target":   {"targets: [{DEV, helm: {templateValues: {a: 'name: ${ .ClusterName }'}}}, {ALL}]", ""},
		"values by class":       {"targets: [{clusterSelector: {matchLabels: {CLASS: small}}, helm: {values: {x: 1}}}, {ALL}]", ""},
		"releases by target":    {"targets: [{DEV, defaultNamespace: dev, helm: {releaseName: dev}}, {EU}]", "skip"},
		"restrictions":          {"targets: [{DEV, helm: {values: {x: 1}}}, {EU}]\ntargetRestrictions: [{EU}]", "overrides"},
	} {
		t.Run(name, func(t *testing.T) {
			text := helmOp("values: {a: {b: 1, c: 1}}", expand(c.spec))
			if compareWithFleet(t, text, someSites()) == 0 {
				t.Error("no cluster gets it")
			}
			output := fitout(t, []string{text}, "convert").stdout
			has := slices.DeleteFunc([]string{"skip", "overrides", "classes"}, func(field string) bool { return !strings.Contains(output, " "+field+":") })
			if strings.Join(has, " ") != c.has {
				t.Errorf("the result has %v, want %q:\n%s", has, c.has, output)
			}
		})
	}
}
