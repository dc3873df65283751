//go:build e2e

package bench

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// plainFleet has one object for each step, which targets every cluster. Fleet's templates fill in what differs.
type plainFleet struct {
	*workspace
	objects string
}

// plainObjects takes OLM's Bundles and the driver's chart from what fitout renders for one cluster, so the content is the same.
func plainObjects(b *testing.B, w *workspace) string {
	rendered := w.Fitout(inWorkspace(0).YAML()+workspaceSet("first", ""), "render", "-f", "-", "--mirror", w.Mirror.URL, "--helm-kind", w.HelmKind)
	var objects []*unstructured.Unstructured
	for _, object := range w.Decode(rendered.Stdout) {
		addon := object.GetLabels()[v1alpha1.AddonLabel]
		if addon == "about" {
			continue
		}
		object.SetName("plain-" + addon + "-" + object.GetAnnotations()[v1alpha1.Prefix+"step"])
		object.SetLabels(nil)
		object.SetAnnotations(nil)
		unstructured.RemoveNestedField(object.Object, "spec", "labels")
		w.Must(unstructured.SetNestedSlice(object.Object, []any{map[string]any{"clusterSelector": map[string]any{}}}, "spec", "targets"))
		if addon == "aws-ebs-csi" {
			unstructured.RemoveNestedField(object.Object, "spec", "helm", "disablePreProcess")
			w.Must(unstructured.SetNestedField(object.Object, "${ .ClusterLabels.region }", "spec", "helm", "values", "controller", "region"))
		}
		objects = append(objects, object)
	}
	if rendered.Code != 0 || len(objects) != releases-1 {
		b.Fatalf("render has printed %d objects: %s", len(objects), rendered.Stderr)
	}
	return w.Encode(objects...)
}

func plainAbout(value, except string) string {
	override := ""
	if except != "" {
		override = "{clusterName: " + except + ", helm: {values: {value: other}}}, "
	}
	return fmt.Sprintf(`---
apiVersion: %s
kind: Bundle
metadata: {name: plain-about}
spec:
  defaultNamespace: default
  keepResources: true
  correctDrift: {enabled: true}
  helm: {values: {cluster: "${ .ClusterName }", value: %s}}
  targets: [%s{clusterSelector: {}}]
  resources:
    - {name: Chart.yaml, content: "{apiVersion: v2, name: about, version: 1.0.0}"}
    - name: templates/about.yaml
      content: "{apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {{ toJson .Values }}}"
`, rig.FleetAPI, value, override)
}

func (p plainFleet) fill() {
	p.deploys(releases*p.size, func() { p.Apply(workspaceName, p.objects+plainAbout("first", "")) })
}

func (p plainFleet) change(value, except string) {
	p.deploys(p.changed(except), func() { p.Apply(workspaceName, plainAbout(value, except)) })
}
