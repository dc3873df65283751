package inventory

import (
	"testing"

	. "github.com/onsi/gomega"
)

// ClusterAddons hold these lines, so their form may never change.
func TestStoredForm(t *testing.T) {
	for line, ref := range map[string]Ref{
		"apps/v1 DaemonSet kube-system/node":                     {APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: "kube-system", Name: "node"},
		"rbac.authorization.k8s.io/v1 ClusterRole system:a role": {APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: "system:a role"},
	} {
		g := NewWithT(t)
		g.Expect(ref.String()).To(Equal(line))
		g.Expect(Parse(line)).To(Equal(ref))
	}
}

func TestTheGroupCountsAndTheVersionDoesNot(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Parse("apps/v1beta2 Deployment x/a").Key()).To(Equal(Parse("apps/v1 Deployment x/a").Key()))
	g.Expect(Parse("example.com/v1 Deployment x/a").Key()).NotTo(Equal(Parse("apps/v1 Deployment x/a").Key()))
	g.Expect(Parse("example.com/v1 Secret x/a").IsSecret()).To(BeFalse())
}

func TestBuiltinScope(t *testing.T) {
	for line, want := range map[string][2]bool{
		"v1 Service a": {true, true}, "storage.k8s.io/v1 CSIDriver a": {false, true},
		"apiregistration.k8s.io/v1 APIService a": {false, true}, "example.com/v1 Node a": {false, false},
	} {
		namespaced, known := Parse(line).BuiltinScope()
		NewWithT(t).Expect([2]bool{namespaced, known}).To(Equal(want), line)
	}
}
