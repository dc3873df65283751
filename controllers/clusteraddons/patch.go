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
	err := p.patch(func(object client.Object, patch client.Patch) error { return p.Client.Patch(ctx, object, patch) },
		setField("/spec", record.Spec), setField("/metadata/labels", record.Labels), setField("/metadata/ownerReferences", record.OwnerReferences),
		// This ends the tracking of managers, which every watcher would have to read. The object has only one.
		setField("/metadata/managedFields", []metav1.ManagedFieldsEntry{{}}))
	if err == nil {
		p.stored.Spec = *record.Spec.DeepCopy()
	}
	return err
}

func (p *pass) putStatus(ctx context.Context, status v1alpha1.ClusterAddonsStatus) error {
	err := p.patch(func(object client.Object, patch client.Patch) error {
		return p.Client.Status().Patch(ctx, object, patch)
	}, setField("/status", status))
	if err == nil {
		p.stored.Status = status
	}
	return err
}

// patch fails with a conflict, as an update would, if the object has changed since it was read.
func (p *pass) patch(send func(client.Object, client.Patch) error, fields ...field) error {
	body, err := json.Marshal(append(fields, setField("/metadata/resourceVersion", p.stored.ResourceVersion)))
	if err != nil {
		return err
	}
	reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name}}
	reply.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ClusterAddons"))
	if err := send(reply, client.RawPatch(types.JSONPatchType, body)); err != nil {
		return err
	}
	p.stored.ObjectMeta = reply.ObjectMeta
	return nil
}

func (p *pass) awaitStored(ctx context.Context) error {
	return shared.AwaitCache(ctx, p.Client, &v1alpha1.ClusterAddons{ObjectMeta: p.stored.ObjectMeta})
}
