package airgap

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// Image is a container image that an add-on uses.
type Image struct {
	// Source is where it comes from without imageRegistry.
	Source string `json:"source"`
	// Destination is where the clusters pull it. It is empty without imageRegistry, and Source if that does not move it.
	Destination string   `json:"destination,omitempty"`
	Addons      []string `json:"addons"`
}

// Lister finds images.
type Lister struct {
	Renderer *render.Renderer
	// ShowSecrets lists the images whose names come from a Secret. Otherwise render.Mask stands for them.
	ShowSecrets bool
	// Warn, if set, is told what could not be previewed, perhaps more than once.
	Warn func(string)
}

// Images lists the images of the uses, sorted and each once, and the uses that cannot be rendered.
func (l Lister) Images(ctx context.Context, uses []Use) (images []Image, errs []error) {
	users, failed := map[[2]string][]string{}, map[string]bool{}
	for _, use := range uses {
		destinations, err := l.destinationsOf(ctx, use)
		// Clusters with different inputs often fail alike.
		if failure := fmt.Sprint(use.Revision.Entry.Name, err); err != nil && !failed[failure] {
			errs, failed[failure] = append(errs, fmt.Errorf("%s: %w", use.Subject, err)), true
		}
		for from, to := range destinations {
			key := [2]string{from, to}
			users[key] = append(users[key], use.Revision.Entry.Name)
		}
	}
	images = []Image{}
	for key, addons := range users {
		images = append(images, Image{key[0], key[1], slices.Compact(slices.Sorted(slices.Values(addons)))})
	}
	slices.SortFunc(images, func(a, b Image) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Destination, b.Destination))
	})
	return images, errs
}

// InAny reports whether an image is in the imageRegistry of one of the uses.
func InAny(uses []Use, image string) bool {
	return slices.ContainsFunc(uses, func(use Use) bool { return strings.HasPrefix(image, use.Revision.ImageRegistry+"/") })
}

// destinationsOf renders with and without the registry, so that it reports what really moves.
func (l Lister) destinationsOf(ctx context.Context, use Use) (map[string]string, error) {
	registry := use.Revision.ImageRegistry
	pulled, err := l.imagesOf(ctx, use)
	if err != nil {
		return nil, err
	}
	destinations := map[string]string{}
	if registry == "" {
		for image := range pulled {
			destinations[image] = ""
		}
		return destinations, nil
	}
	// The name only has to differ from the real one, by which renders are remembered.
	without := *use.Revision
	without.ImageRegistry, without.Name = "", "unmoved."+without.Name
	use.Revision, use.Target.Revision = &without, without.Name
	original, err := l.imagesOf(ctx, use)
	if err != nil {
		return nil, fmt.Errorf("without imageRegistry: %w", err)
	}
	unexplained := maps.Clone(pulled)
	for _, image := range slices.Sorted(maps.Keys(original)) {
		if moved := render.InRegistry(image, registry); pulled[moved] && !pulled[image] {
			destinations[image] = moved
			delete(unexplained, moved)
		}
	}
	for image := range unexplained {
		destinations[image] = image
	}
	return destinations, nil
}

// imagesOf returns the images in the rendered objects, and those that the Addon lists with a tag.
func (l Lister) imagesOf(ctx context.Context, use Use) (map[string]bool, error) {
	releases, err := l.Renderer.On(use.Cluster).Addon(ctx, use.Revision, use.Target)
	if err != nil {
		return nil, err
	}
	images := map[string]bool{}
	var listed []*regexp.Regexp
	for i, image := range use.Revision.Addon.Images {
		applies, err := render.InRange(use.Target.Version, image.Versions)
		if err != nil {
			return nil, fmt.Errorf("images[%d].versions: %w", i, err)
		}
		repository := render.InRegistry(image.Repository, use.Revision.ImageRegistry)
		listed = append(listed, regexp.MustCompile(`(?:^|[^-\w./])(`+regexp.QuoteMeta(repository)+`(?::\w[-\w.]*(?:@sha256:\w+)?|@sha256:\w+))`))
		if applies && image.Tag != "" {
			images[repository+":"+render.WithVersion(image.Tag, use.Target.Version)] = true
		}
	}
	for _, release := range releases {
		release.Open.Schemas = nil // they hide no image
		for _, warning := range release.Warnings(use.Revision) {
			if l.Warn != nil {
				l.Warn(use.Revision.Entry.Name + ": " + warning)
			}
		}
		for _, object := range slices.Concat(release.Objects, release.Hooks) {
			var decoded any
			if object.IsCRD() || object.IsSecret() || json.Unmarshal(object.JSON, &decoded) != nil {
				continue
			}
			findImages(decoded, "", listed, func(image string) {
				if object.Secret && !l.ShowSecrets && render.Redact(use.Revision, image) != image {
					image = render.Mask
				}
				images[image] = true
			})
		}
	}
	return images, nil
}

// reference is the form of an image's name. Outside a container, a field "image" counts only with a tag or digest.
var reference = regexp.MustCompile(`^[a-z0-9][-\w.]*(:[0-9]+)?(/[a-z0-9][-\w.]*)*(:\w[-\w.]*)?(@sha256:[0-9a-f]{64})?$`)

// findImages reports the images of containers, those in custom resources' image fields, and each match of listed in any string.
func findImages(value any, key string, listed []*regexp.Regexp, found func(image string)) {
	switch typed := value.(type) {
	case map[string]any:
		image, _ := typed["image"].(string)
		inContainer := strings.HasSuffix(strings.ToLower(key), "containers")
		if image != "" && (inContainer || reference.MatchString(image) && strings.ContainsAny(image, ":@")) {
			found(image)
		}
		for name, child := range typed {
			findImages(child, name, listed, found)
		}
	case []any:
		for _, child := range typed {
			findImages(child, key, listed, found)
		}
	case string:
		for _, pattern := range listed {
			for _, match := range pattern.FindAllStringSubmatch(typed, -1) {
				found(match[1])
			}
		}
	}
}
