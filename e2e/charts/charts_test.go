//go:build e2e

// Package charts shows that fitout renders a chart as Fleet's real agent does.
package charts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

const cluster = "prod/one"

func own(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: prod}\nspec: {%s}\n", v1alpha1.GroupVersion, kind, name, spec)
}

func helmStep(chart, version string) string {
	return fmt.Sprintf(`{name: chart, releaseName: %s, helm: {repo: "https://charts.example.com", chart: %[1]q, version: %q}}`, chart, version)
}

// network asks all that a chart can, and cannot be installed by Helm until another add-on has brought its API.
var network = map[string]string{
	"values.yaml": "debug: {verbose: null, level: 1}\nnote: first\n",
	"templates/config.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: network}
data:
  note: {{ .Values.note }}
  version: {{ .Capabilities.KubeVersion.Version }}
  keepsNulls: "{{ hasKey .Values.debug "verbose" }}"
  byHand: "{{ .Capabilities.APIVersions.Has "hand.example.com/v1/Tool" }}"
  endpoint: {{ dig "data" "host" "unknown" (lookup "v1" "ConfigMap" "default" "endpoint") }}`,
	"templates/probe.yaml": `{{ if not (.Capabilities.APIVersions.Has "watch.example.com/v1") }}{{ fail "the Probe API is missing" }}{{ end }}
{apiVersion: watch.example.com/v1, kind: Probe, metadata: {name: network}}`,
	"templates/token.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: token}
data: {length: "{{ len (dig "data" "token" "" (lookup "v1" "Secret" "default" "token")) }}"}`,
	"templates/tool.yaml": `{{ if .Capabilities.APIVersions.Has "hand.example.com/v1" }}{apiVersion: v1, kind: ConfigMap, metadata: {name: tool}}{{ end }}`,
}

// networkVersion has a leading zero, except for Fleet 0.12, whose Helm refuses that.
var networkVersion = map[bool]string{false: "2024.01.5", true: "1.0.0"}

// strict has nothing that fitout can render.
var strict = map[string]string{
	"templates/copy.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: copy}, data: {token: {{ (lookup "v1" "Secret" "default" "token").data.token }} }}`,
}

func crd(group, kind, plural string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s}, spec: {group: %[1]s, scope: Namespaced, `+
		`names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group, kind, plural)
}

func TestChartsRenderAsTheAgentDoes(t *testing.T) {
	folder := t.TempDir()
	archives := gather(t, folder)
	for _, version := range networkVersion {
		NewWithT(t).Expect(os.WriteFile(filepath.Join(folder, "network-"+version+".tgz"), sourcetest.Package(t, "network", version, network), 0o600)).To(Succeed())
	}
	NewWithT(t).Expect(os.WriteFile(filepath.Join(folder, "strict-1.0.0.tgz"), sourcetest.Package(t, "strict", "1.0.0", strict), 0o600)).To(Succeed())
	r := rig.Start(t, rig.Options{MirrorDir: folder})
	w := r.NewWorkload(lab.WorkloadOptions{Name: "one"})
	oldFleet := r.HelmKind == "HelmApp"

	t.Run("a chart asks about its cluster", func(t *testing.T) { asks(t, r.In(t), w, oldFleet) })
	t.Run("every upstream chart", func(t *testing.T) { parity(t, r.In(t), w, folder, archives, oldFleet) })
}

func asks(t *testing.T, r *rig.Rig, w *lab.Workload, oldFleet bool) {
	g := NewWithT(t)
	r.Must(w.Apply(t.Context(), "default", []byte("---\n"+crd("hand.example.com", "Tool", "tools")+
		"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: endpoint}, data: {host: api.example.com}}"+
		"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: abc}}")))
	set := func(note string) string {
		return own("AddonSet", "set", "clusters: {selector: {}}, addons: [{name: network, values: {note: "+note+"}}, {name: watch}, {name: strict}]")
	}
	r.Apply("prod", rig.Cluster{Key: cluster, Version: "v1.34.1"}.YAML()+
		own("Addon", "network", "namespace: apps, bootstrap: true, steps: ["+helmStep("network", networkVersion[oldFleet])+"]")+
		own("Addon", "strict", "steps: ["+helmStep("strict", "1.0.0")+"]")+
		own("Addon", "watch", fmt.Sprintf("steps: [{name: defs, manifests: [{inline: %q}]}]", "---\n"+crd("watch.example.com", "Probe", "probes")))+set("first"))
	r.Must(w.Attach(t.Context(), "prod", "one"))

	r.AwaitAddon(cluster, "network", "the direct install", func(s v1alpha1.AddonStatus) bool { return s.Direct != "" })
	direct := rig.Field(r.Get(w.Server, "v1", "ConfigMap", "apps/network"), "data")
	g.Expect(direct).To(And(ContainSubstring(`"byHand":"true"`), ContainSubstring(`"endpoint":"api.example.com"`), ContainSubstring(fmt.Sprintf(`"keepsNulls":"%t"`, oldFleet))))

	r.Must(w.StartAgent(t.Context()))
	r.AwaitState(cluster, v1alpha1.StateReady, "watch", "network")
	g.Expect(rig.Field(r.Get(w.Server, "v1", "ConfigMap", "apps/network"), "data")).To(Equal(direct), "the agent renders what the direct install did")
	r.Get(w.Server, "watch.example.com/v1", "Probe", "apps/network")
	g.Expect(rig.Field(r.Get(w.Server, "v1", "ConfigMap", "apps/token"), "data.length")).To(Equal(`"4"`))
	// Fleet 0.12 fails on it, in a dry run that has no lookups.
	answered := r.AwaitAddon(cluster, "strict", "the agent's answer", func(s v1alpha1.AddonStatus) bool {
		return s.State == v1alpha1.StateReady || oldFleet && strings.Contains(s.Message, "nil pointer")
	})
	g.Expect(answered.Reason).NotTo(Equal(v1alpha1.ReasonRenderFailed))
	g.Expect(answered.Warnings).To(ConsistOf(And(ContainSubstring("copy.yaml"), ContainSubstring("could not be previewed"))))

	diff := r.Fitout(set("second"), "diff", "--live", "--to", "-", "--mirror", r.Mirror.URL, "--full")
	g.Expect(diff.Code).To(Equal(1), diff.Stderr)
	g.Expect(diff.Stdout).To(And(ContainSubstring("note: second"), ContainSubstring(fmt.Sprintf(`keepsNulls: "%t"`, oldFleet)), Not(ContainSubstring("apps/tool"))))
	g.Expect(diff.Stderr).To(ContainSubstring("could not be previewed"))

	before := r.FleetObjects(cluster)
	r.Apply("prod", rig.Cluster{Key: cluster, Version: "v1.34.2"}.YAML())
	r.Consistently("a patch upgrade", 2*time.Second, func(context.Context) error {
		for i, object := range r.FleetObjects(cluster) {
			if object.GetGeneration() != before[i].GetGeneration() {
				return fmt.Errorf("%s was written", object.GetName())
			}
		}
		return nil
	})
}
