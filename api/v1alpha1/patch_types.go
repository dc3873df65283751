package v1alpha1

// Patch changes rendered objects, as a patch in a kustomization does.
type Patch struct {
	// patch is a strategic merge patch or a list of JSON 6902 operations, as YAML or JSON.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	Patch string `json:"patch"`

	// target selects the objects. Left out, a strategic merge patch changes the object that it names.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`

	// optional says that matching nothing is no error.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// template says that patch is a template. It sees no values from Secrets, and does nothing if it prints nothing.
	// +optional
	Template bool `json:"template,omitempty"`
}

// PatchTarget selects the objects that match all of its fields. All but the selectors are regular expressions.
type PatchTarget struct {
	// group is the API group.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group,omitempty"`

	// version is the API version.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Version string `json:"version,omitempty"`

	// kind is the kind.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Kind string `json:"kind,omitempty"`

	// name is the name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// namespace is the namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Namespace string `json:"namespace,omitempty"`

	// labelSelector matches labels, as in app=web.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	LabelSelector string `json:"labelSelector,omitempty"`

	// annotationSelector matches annotations in the same way.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}
