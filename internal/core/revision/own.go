package revision

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
)

// OwnSource returns a ConfigMap or Secret beside a Cluster. Without the label it has no keys.
func OwnSource(kind string, object metav1.Object) Source {
	source := Source{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Data: map[string][]byte{}}
	if source.Labelled = object.GetLabels()[v1alpha1.SourceLabel] == "true"; !source.Labelled {
		return source
	}
	switch typed := object.(type) {
	case *corev1.ConfigMap:
		source.Data = BytesOf(TextOf(typed))
	case *corev1.Secret:
		for key, value := range typed.Data {
			source.Data[key] = append([]byte{}, value...) // nil and empty would hash differently
		}
	}
	return source
}

// Freeze returns a copy of what the revision has read of one cluster's own objects, or nil if that is nothing.
// It has the form of a revision of the Cluster's namespace, so it is stored, moved and pruned like one.
func (r *Revision) Freeze(namespace string, read map[Reference]Source) (*Revision, error) {
	// With the seed in it, a guess at a short secret can be tested against its name only by someone who has the whole revision.
	content := Content{Entry: v1alpha1.Entry{Name: r.Entry.Name}, Seed: digest.Of(64, "own", r.seed)}
	for ref, source := range read {
		if source.Found() {
			content.OfCluster = with(content.OfCluster, ref.id(), source)
		}
	}
	if content.OfCluster == nil {
		return nil, nil
	}
	return New(namespace, content)
}

// With returns the revision together with one cluster's own data, which may be nil.
func (r *Revision) With(own *Revision) *Revision {
	if r.Own == own {
		return r
	}
	bound := *r
	bound.Own = own
	return &bound
}

// OwnName is what a target records of the cluster's own data.
func (r *Revision) OwnName() string {
	if r.Own == nil {
		return ""
	}
	return r.Own.Name
}
