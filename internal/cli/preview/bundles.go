package preview

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/fleet/bundle"
)

// Bundle prefers a folder to an object, which at best was made of it.
func (l *library) Bundle(name string) (*revision.SourceBundle, error) {
	if folder, ok := l.tree.Folders[name]; ok {
		return folder.Bundle, folder.Err
	}
	for _, object := range l.tree.Others {
		if object.GetName() == name && object.GetNamespace() == l.namespace && object.GroupVersionKind() == bundle.Kind {
			return bundle.Read(object, l.Secret)
		}
	}
	return nil, nil
}

// Bundle gives the files' content what only the live Bundle can say: whether its values are secret, and what it targets.
func (l layered) Bundle(name string) (*revision.SourceBundle, error) {
	given, err := l.files.Bundle(name)
	if err != nil {
		return nil, err
	}
	live, err := l.live.Bundle(name)
	if given == nil {
		return live, err
	}
	if live == nil {
		return given, nil
	}
	both := *given
	both.SecretValues = given.SecretValues || live.SecretValues && given.Values != nil
	if live.Targeting != "" {
		both.Targeting = live.Targeting
	}
	return &both, nil
}

// LiveBundleNames lists the Bundles that live Addons name, so that their folders are known for what they are.
// A user who may not list Addons everywhere gets those of the one namespace.
func LiveBundleNames(ctx context.Context, c client.Reader, namespace string) (names []string, err error) {
	var addons v1alpha1.AddonList
	if err = c.List(ctx, &addons); err != nil && namespace != "" {
		err = c.List(ctx, &addons, client.InNamespace(namespace))
	}
	if err != nil {
		return nil, fmt.Errorf("list Addons: %w", err)
	}
	for i := range addons.Items {
		names = append(names, revision.BundleNames(&addons.Items[i].Spec)...)
	}
	return names, nil
}
