package rig

import (
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// Decode parses YAML documents.
func (r *Rig) Decode(text string) []*unstructured.Unstructured {
	r.T.Helper()
	objects, err := lab.Decode([]byte(text))
	r.Must(err)
	return objects
}

// Encode writes objects as YAML documents.
func (r *Rig) Encode(objects ...*unstructured.Unstructured) string {
	r.T.Helper()
	var text strings.Builder
	for _, object := range objects {
		document, err := object.MarshalJSON()
		r.Must(err)
		fmt.Fprintf(&text, "---\n%s\n", document)
	}
	return text.String()
}

// TurtlesSets returns Turtles' three ClusterResourceSets for AWS with their ConfigMaps, and the objects that they deliver.
// They select clusters by cni=calico, ccm=external and csi=external.
func (r *Rig) TurtlesSets(namespace string) (sets, delivered []*unstructured.Unstructured) {
	r.T.Helper()
	for _, file := range []string{"aws-2025-configmap-calico", "aws-2025-configmaps-ccm-ebs", "aws-kubeadm-three-crs"} {
		text, err := os.ReadFile(testdata.Path(r.T, "crs", "rancher-turtles--"+file+".yaml"))
		r.Must(err)
		for _, object := range r.Decode(strings.ReplaceAll(string(text), "${NAMESPACE}", namespace)) {
			if object.GetKind() == "ConfigMap" || object.GetKind() == "ClusterResourceSet" {
				object.SetNamespace(namespace)
				sets = append(sets, object)
			}
			data, _, _ := unstructured.NestedStringMap(object.Object, "data")
			for _, manifests := range data {
				delivered = append(delivered, r.Decode(manifests)...)
			}
		}
	}
	if len(sets) != 6 || len(delivered) != 49 {
		r.T.Fatalf("want three sets with a ConfigMap each and 49 objects, got %d and %d", len(sets), len(delivered))
	}
	return sets, delivered
}
