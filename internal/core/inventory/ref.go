// Package inventory names the objects on a workload cluster.
package inventory

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Ref names an object.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// RefTo is the object that an Addon names.
func RefTo(o v1alpha1.ObjectReference) Ref { return Ref{o.APIVersion, o.Kind, o.Namespace, o.Name} }

// String is the form that ClusterAddons stores: "APIVERSION KIND [NAMESPACE/]NAME".
func (r Ref) String() string { return r.APIVersion + " " + r.Describe() }

// Parse reads what String wrote.
func Parse(line string) Ref {
	var ref Ref
	ref.APIVersion, line, _ = strings.Cut(line, " ")
	ref.Kind, ref.Name, _ = strings.Cut(line, " ")
	if namespace, name, ok := strings.Cut(ref.Name, "/"); ok {
		ref.Namespace, ref.Name = namespace, name
	}
	return ref
}

// ParseAll reads a stored list.
func ParseAll(lines []string) []Ref {
	return seq.Map(lines, Parse)
}

// Of lists the objects of recorded releases.
func Of(releases ...v1alpha1.Release) []Ref {
	var refs []Ref
	for _, release := range releases {
		refs = append(refs, ParseAll(release.Objects)...)
	}
	return refs
}

// Describe is the form for messages, such as "DaemonSet kube-system/calico-node".
func (r Ref) Describe() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Key is the same for one object under any of its API versions.
func (r Ref) Key() string { return r.Group() + " " + r.Describe() }

// Is reports whether both name one object. A render guesses a namespace for a kind of unknown scope, so one that has none matches any.
func (r Ref) Is(other Ref) bool {
	return r.Name == other.Name && r.Kind == other.Kind && r.Group() == other.Group() && (r.Namespace == other.Namespace || r.Namespace == "" || other.Namespace == "")
}

// Group is the API group, empty for the core one.
func (r Ref) Group() string {
	group, _, ok := strings.Cut(r.APIVersion, "/")
	if !ok {
		return ""
	}
	return group
}

// IsCRD reports whether it is a CustomResourceDefinition.
func (r Ref) IsCRD() bool { return r.is("apiextensions.k8s.io", "CustomResourceDefinition") }

// IsNamespace reports whether it is a Namespace.
func (r Ref) IsNamespace() bool { return r.is("", "Namespace") }

// IsSecret reports whether it is a Secret.
func (r Ref) IsSecret() bool { return r.is("", "Secret") }

// IsDaemonSet reports whether it is a DaemonSet.
func (r Ref) IsDaemonSet() bool { return r.is("apps", "DaemonSet") }

// IsVolume reports whether deleting it can lose stored data.
func (r Ref) IsVolume() bool {
	return r.is("", "PersistentVolumeClaim") || r.is("", "PersistentVolume")
}

// IsWorkload reports whether it keeps pods running.
func (r Ref) IsWorkload() bool {
	return r.IsDaemonSet() || r.is("apps", "Deployment") || r.is("apps", "StatefulSet") || r.is("apps", "ReplicaSet") || r.is("", "Pod")
}

func (r Ref) is(group, kind string) bool { return r.Kind == kind && r.Group() == group }

// BuiltinScope says whether a kind of Kubernetes' own is namespaced. For other kinds, known is false.
func (r Ref) BuiltinScope() (namespaced, known bool) {
	if r.IsCRD() || r.is("apiregistration.k8s.io", "APIService") || r.is("policy", "PodSecurityPolicy") {
		return false, true
	}
	if !scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)) {
		return false, false
	}
	switch r.Kind {
	case "Namespace", "Node", "PersistentVolume", "ComponentStatus", "ClusterRole", "ClusterRoleBinding",
		"StorageClass", "CSIDriver", "CSINode", "VolumeAttachment", "VolumeAttributesClass",
		"PriorityClass", "RuntimeClass", "IngressClass", "IPAddress", "ServiceCIDR",
		"CertificateSigningRequest", "ClusterTrustBundle", "FlowSchema", "PriorityLevelConfiguration",
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"DeviceClass", "DeviceTaintRule", "ResourceSlice", "StorageVersion", "StorageVersionMigration":
		return false, true
	}
	return true, true
}

// Describe returns each object's form for messages.
func Describe(refs []Ref) []string {
	return seq.Map(refs, Ref.Describe)
}
