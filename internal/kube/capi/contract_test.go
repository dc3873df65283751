package capi

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func TestVersionOf(t *testing.T) {
	const provider = "infrastructure.cluster.x-k8s.io"
	for _, tt := range []struct{ group, oldContract, newContract, want string }{
		{provider, "v1alpha1_v1beta1", "", "v1beta1"},
		{provider, "v1beta1", "v1alpha1", "v1alpha1"},
		{provider, "v1beta1_v2", "", "v1beta1"},
		{provider, "", "", "v1"},
		{"cluster.x-k8s.io", "", "", "v1beta2"},
		{"example.com", "v1beta1", "", "v1beta1"},
		{"example.com", "", "", ""},
	} {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		crd.Labels = map[string]string{"cluster.x-k8s.io/v1beta1": tt.oldContract, "cluster.x-k8s.io/v1beta2": tt.newContract}
		crd.Spec.Group = tt.group
		for _, name := range []string{"v1beta1", "v1", "v1alpha1", "v1beta2", "v2"} {
			crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{Name: name, Served: name != "v2"})
		}
		if got, err := versionOf(crd); got != tt.want || (err != nil) != (tt.want == "") {
			t.Errorf("%+v: got %q, %v", tt, got, err)
		}
	}
}
