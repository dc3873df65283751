package store_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

func TestABundleIsReadOnlyWhenItChanges(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	object := &unstructured.Unstructured{}
	g.Expect(object.UnmarshalJSON([]byte(`{"apiVersion": "fleet.cattle.io/v1alpha1", "kind": "Bundle", "metadata": {"namespace": "ns", "name": "b"},
		"spec": {"resources": [{"name": "m.yaml", "content": "{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}"}]}}`))).To(Succeed())
	c, live := server(g, object)
	s := store.New(c, live)
	s.BundleVersion = func(types.NamespacedName) string { return object.GetResourceVersion() }
	library, err := s.Library(ctx, "ns")
	g.Expect(err).To(Succeed())
	for range 2 {
		g.Expect(library.Bundle("b")).To(HaveField("Files", HaveKey("m.yaml")))
	}
	g.Expect(live.reads).To(Equal(1))

	object.Object["spec"] = map[string]any{"contentsId": "s-1"}
	g.Expect(c.Update(ctx, object)).To(Succeed())
	g.Expect(library.Bundle("b")).Error().To(MatchError(ContainSubstring("OCI storage")))
	g.Expect(library.Bundle("absent")).To(BeNil())
	g.Expect(library.Err).To(Succeed(), "those are the entry's errors")

	live.err = errors.New("down")
	g.Expect(library.Bundle("b")).Error().To(HaveOccurred())
	g.Expect(library.Err).To(MatchError(live.err), "a failed read must not pass for a missing Bundle")
}

func TestMovingABundlesValuesIntoASecretChangesNothingStored(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	c, live := server(g)
	content := revision.Content{Entry: v1alpha1.Entry{Name: "a"}, Bundles: map[string]revision.Bundle{"b": {Values: []byte("{}")}}}
	before, err := revision.New("ns", content)
	g.Expect(errors.Join(err, store.New(c, live).Save(ctx, before))).To(Succeed())

	content.Secrets = map[string]map[string][]byte{"Bundle/b": {"values": []byte("{}")}}
	after, err := revision.New("ns", content)
	restarted := store.New(c, live)
	g.Expect(errors.Join(err, restarted.Save(ctx, after))).To(Succeed())
	g.Expect(after.SecretValues("b")).To(BeTrue())
	g.Expect(restarted.Load(ctx, "ns", after.Name)).To(Equal(before))
}
