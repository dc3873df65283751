package clusteraddons

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
)

// A ClusterAddons is large, and is written about a dozen times in a first install.
// So a write sends only its half, and asks for only the metadata back.

// field is a JSON patch operation that sets a whole field.
type field struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func setField(path string, value any) field { return field{Op: "add", Path: path, Value: value} }

// putSpec stores the record's spec, labels and owners.
func (p *pass) putSpec(ctx context.Context, record *v1alpha1.ClusterAddons) error {
	reply, patch := p.patch(setField("/spec", record.Spec), setField("/metadata/labels", record.Labels), setField("/metadata/ownerReferences", record.OwnerReferences),
		// This ends the tracking of managers, which every watcher would have to read. The object has only one.
		setField("/metadata/managedFields", []metav1.ManagedFieldsEntry{{}}))
	err := p.Client.Patch(ctx, reply, patch)
	if err == nil {
		p.stored.ObjectMeta, p.stored.Spec = reply.ObjectMeta, *record.Spec.DeepCopy()
	}
	return err
}

func (p *pass) putStatus(ctx context.Context, status v1alpha1.ClusterAddonsStatus) error {
	reply, patch := p.patch(setField("/status", status))
	err := p.Client.Status().Patch(ctx, reply, patch)
	if err == nil {
		p.stored.ObjectMeta, p.stored.Status = reply.ObjectMeta, status
	}
	return err
}

// patch makes one that meets a conflict, as an update would, if the object has changed since it was read.
func (p *pass) patch(fields ...field) (*metav1.PartialObjectMetadata, client.Patch) {
	body, _ := json.Marshal(append(fields, setField("/metadata/resourceVersion", p.stored.ResourceVersion))) // the API's types always encode
	reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name}}
	reply.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ClusterAddons"))
	return reply, client.RawPatch(types.JSONPatchType, body)
}

func (p *pass) awaitStored(ctx context.Context) error {
	return shared.AwaitCache(ctx, p.Client, &v1alpha1.ClusterAddons{ObjectMeta: p.stored.ObjectMeta})
}
