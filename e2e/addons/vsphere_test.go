//go:build e2e

package addons

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// TestVSphereAdoption takes over what the provider's ClusterResourceSet has installed, and then rotates the password.
func TestVSphereAdoption(t *testing.T) {
	const key = "prod/c"
	r := rig.Start(t, rig.Options{
		MirrorDir: testdata.Mirror(t),
		Lab:       lab.Options{CRDs: lab.ProviderCRDs("infrastructure.cluster.x-k8s.io/v1beta2", "VSphereCluster", "VSphereMachineTemplate")},
	})
	w := r.NewWorkload(lab.WorkloadOptions{Name: "vsphere"})
	installed := map[*unstructured.Unstructured]types.UID{}
	for _, object := range r.Decode(string(testdata.Template(t, "platforms/clusters/kubernetes-sigs-cluster-api-provider-vsphere--ignition.yaml", map[string]string{
		"CLUSTER_NAME": "c", "NAMESPACE": "prod", "KUBERNETES_VERSION": "v1.34.1", "CONTROL_PLANE_MACHINE_COUNT": "1", "VSPHERE_SERVER": "vc",
	}))) {
		plain, _, _ := unstructured.NestedString(object.Object, "data", "data")
		secret, _, _ := unstructured.NestedString(object.Object, "stringData", "data")
		for _, old := range r.Decode(plain + secret) {
			if old.GetKind() != "Namespace" {
				r.Must(w.EnsureNamespace(t.Context(), "vmware-system-csi"))
				r.Must(w.Client.Create(t.Context(), old))
				installed[old] = old.GetUID()
			}
		}
		if slices.Contains([]string{"Cluster", "VSphereCluster", "VSphereMachineTemplate", "KubeadmControlPlane"}, object.GetKind()) {
			r.Apply("prod", r.Encode(object))
		}
	}
	r.Must(w.Attach(t.Context(), "prod", "c"))
	r.Must(w.StartAgent(t.Context()))
	give := func(adopt, password string) {
		r.Apply("prod", `{apiVersion: v1, kind: Secret, metadata: {name: c, labels: {`+v1alpha1.SourceLabel+`: "true"}}, stringData: {username: u@d, password: '`+password+`'}}
---
{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: cloud}, spec: {clusters: {selector: {}}, rollout: {soak: 0s},
  addons: [{name: cloud-controller, adopt: `+adopt+`}, {name: cloud-storage, adopt: `+adopt+`}]}}`)
	}
	arrives := func(password string) {
		r.Eventually("both Secrets to have the password", func(context.Context) error {
			for _, secret := range []string{"kube-system/vsphere-cloud-secret", "vmware-system-csi/vsphere-config-secret"} {
				object := rig.Object("v1", "Secret", secret)
				if err := w.Client.Get(t.Context(), rig.Key(secret), object); err != nil {
					return err
				}
				var text []byte
				data, _, _ := unstructured.NestedStringMap(object.Object, "data")
				for _, value := range data {
					text, _ = base64.StdEncoding.AppendDecode(text, []byte(value))
				}
				if !strings.Contains(string(text), password) || strings.Contains(string(text), "cluster-id") {
					return errors.New(string(text))
				}
			}
			return nil
		})
		r.AwaitState(key, v1alpha1.StateReady, "vsphere-ccm", "vsphere-csi")
	}
	pods := func() string {
		return rig.Field(r.Get(w.Server, "apps/v1", "DaemonSet", "kube-system/vsphere-cpi"), "spec.template.metadata")
	}

	give("false", marker)
	r.AwaitReason(key, "vsphere-ccm", v1alpha1.ReasonAdoptionBlocked)
	give("true", marker)
	arrives(marker)
	before := pods()
	for old, uid := range installed {
		if r.Must(w.Client.Get(t.Context(), types.NamespacedName{Namespace: old.GetNamespace(), Name: old.GetName()}, old)); old.GetUID() != uid {
			t.Errorf("%s %s was made anew", old.GetKind(), old.GetName())
		}
	}
	const rotated = marker + " {{ .x }} ${y}"
	give("false", rotated)
	r.Eventually("the cloud provider to restart", func(context.Context) error {
		if pods() == before {
			return errors.New(before)
		}
		return nil
	})
	arrives(rotated)
	for _, status := range r.Record(key).Status.Addons {
		if len(status.Drifted) > 0 {
			t.Errorf("%s has drifted: %v", status.Name, status.Drifted)
		}
	}
	for _, object := range r.FleetObjects(key) {
		if text, _ := object.MarshalJSON(); reveals(text) {
			t.Errorf("the password is in %s", object.GetName())
		}
	}
}
