package convert

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Library is one namespace's objects, as a revision.Library. It holds them whole, because converting
// also needs a Secret's type, a ConfigMap's binaryData, and the names that are taken.
type Library struct {
	OwnAddons  []v1alpha1.Addon
	Sets       []v1alpha1.AddonSet
	ConfigMaps []corev1.ConfigMap
	Secrets    []corev1.Secret

	namespace string
	broken    map[input.Key]string
}

func libraryOf(tree *input.Tree, namespace string) *Library {
	return &Library{
		OwnAddons: inNamespace(tree.Addons, namespace), Sets: inNamespace(tree.Sets, namespace),
		ConfigMaps: inNamespace(tree.ConfigMaps, namespace), Secrets: inNamespace(tree.Secrets, namespace),
		namespace: namespace, broken: tree.Broken,
	}
}

type named[T any] interface {
	*T
	GetName() string
	GetNamespace() string
}

func inNamespace[T any, P named[T]](objects []T, namespace string) []T {
	var found []T
	for i := range objects {
		if P(&objects[i]).GetNamespace() == namespace {
			found = append(found, objects[i])
		}
	}
	return found
}

func find[T any, P named[T]](objects []T, name string) *T {
	for i := range objects {
		if P(&objects[i]).GetName() == name {
			return &objects[i]
		}
	}
	return nil
}

// Addons implements revision.Library.
func (l *Library) Addons() map[string]*v1alpha1.AddonSpec {
	specs := map[string]*v1alpha1.AddonSpec{}
	for i := range l.OwnAddons {
		specs[l.OwnAddons[i].Name] = &l.OwnAddons[i].Spec
	}
	return specs
}

// ConfigMap implements revision.Library.
func (l *Library) ConfigMap(name string) (map[string]string, error) {
	if configMap := find(l.ConfigMaps, name); configMap != nil {
		return revision.TextOf(configMap), nil
	}
	return nil, l.fault(kindConfigMap, name)
}

// Secret implements revision.Library.
func (l *Library) Secret(name string) (map[string][]byte, error) {
	switch secret := find(l.Secrets, name); {
	case secret == nil:
		return nil, l.fault(kindSecret, name)
	case secret.Data == nil:
		return map[string][]byte{}, nil
	default:
		return secret.Data, nil
	}
}

func (l *Library) fault(kind, name string) error {
	if message, ok := l.broken[input.Key{Kind: kind, Namespace: l.namespace, Name: name}]; ok {
		return errors.New(message)
	}
	return nil
}

// refersToAny reports whether an Addon reads one of the sources.
func refersToAny(addon *v1alpha1.AddonSpec, sources []*source) bool {
	return slices.ContainsFunc(revision.References(v1alpha1.Entry{}, addon), func(ref revision.Reference) bool {
		return slices.ContainsFunc(sources, func(s *source) bool { return s.Name == ref.Name && s.isSecret() == ref.Secret })
	})
}
