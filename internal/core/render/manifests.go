package render

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// largeText is the size from which parsed text is remembered apart, so that many small results do not push it out.
const largeText = 256 << 10

// text is one file of manifests.
type text struct {
	origin  string
	content []byte
	// key identifies the content, where that is known without hashing it.
	key    string
	secret bool
}

func (j job) manifests(ctx context.Context, sources []v1alpha1.ManifestSource, release *Release) error {
	for i, from := range sources {
		if err := needsVersion(from.URL, j.target.Version); err != nil {
			return fmt.Errorf("manifests[%d].url: %w", i, err)
		}
		if unknown := j.rev.Source(revision.ManifestReference(from)).StandIn != ""; unknown || from.URL != "" && j.sources == nil {
			release.Partial, release.Incomplete = true, release.Incomplete || unknown
			continue
		}
		texts, err := j.read(ctx, from, i)
		if err != nil {
			return err
		}
		for _, t := range texts {
			objects, err := j.objectsOf(ctx, t, from.Template)
			if err != nil {
				return fmt.Errorf("%s: %w", t.origin, err)
			}
			release.Objects = append(release.Objects, objects...)
		}
	}
	return nil
}

func (j job) read(ctx context.Context, from v1alpha1.ManifestSource, index int) ([]text, error) {
	var texts []text
	switch {
	case from.ConfigMap != "":
		files := j.rev.ManifestFiles(from.ConfigMap)
		for _, key := range slices.Sorted(maps.Keys(files)) {
			texts = append(texts, text{origin: keyOf("ConfigMap", j.rev, from.ConfigMap, key), content: []byte(files[key])})
		}
	case revision.ManifestReference(from).Name != "":
		source := j.rev.Source(revision.ManifestReference(from))
		if !source.Found() {
			return nil, fmt.Errorf("manifests[%d]: %w", index, errNotHeld)
		}
		for _, key := range slices.Sorted(maps.Keys(source.Data)) {
			texts = append(texts, text{origin: source.String() + ", key " + key, content: source.Data[key], secret: source.Kind == revision.KindSecret})
		}
	case from.URL != "":
		file := FileOf(j.rev, j.target.Version, from)
		artefact, err := j.sources.File(ctx, file)
		if err != nil {
			return nil, SourceError{err}
		}
		texts = append(texts, text{origin: file.URL, content: artefact.Data, key: artefact.Digest})
	default:
		texts = append(texts, text{origin: fmt.Sprintf("manifests[%d].inline", index), content: []byte(from.Inline)})
	}
	return texts, nil
}

func (j job) objectsOf(ctx context.Context, t text, isTemplate bool) ([]Object, error) {
	with := func(values map[string]any) ([]manifest.Object, error) {
		if !isTemplate {
			return j.parse(t.key, t.content)
		}
		data, err := TemplateData(j.rev, j.target, values)
		if err != nil {
			return nil, err
		}
		output, err := j.engine.YAML(ctx, "", string(t.content), data)
		if err != nil {
			return nil, err
		}
		return j.parse("", output)
	}
	parsed, err := with(j.values.All)
	if err != nil {
		return nil, err
	}
	if isTemplate && j.values.Secret && !t.secret {
		return markChanged(parsed, j.values.withoutSecrets(with)), nil
	}
	return marked(parsed, t.secret), nil
}

func (j job) kustomize(ctx context.Context, from v1alpha1.KustomizeSource, release *Release) error {
	key := "kustomize/" + revision.Base(j.rev.Name) + "/" + release.Step
	parsed, err := j.parsed.Get(key, func() ([]manifest.Object, error) {
		output, err := j.engine.Kustomize(ctx, from.Files)
		if err != nil {
			return nil, fmt.Errorf("kustomize: %w", err)
		}
		return manifest.Parse(output)
	})
	release.Objects = marked(parsed, false)
	return err
}

// parse lets the last of two equal keys win, as kubectl, Helm and a ClusterResourceSet do.
func (r *Renderer) parse(key string, content []byte) ([]manifest.Object, error) {
	if key == "" {
		key = digest.Of(64, string(content))
	}
	cache := r.parsed
	if len(content) >= largeText {
		cache = r.large
	}
	return cache.Get(key, func() ([]manifest.Object, error) { return manifest.Parse(content) })
}

// FileOf is the download that a url source stands for at a version.
func FileOf(rev *revision.Revision, version string, from v1alpha1.ManifestSource) FileSource {
	return FileSource{
		URL:         WithVersion(from.URL, version),
		SHA256:      strings.ToLower(from.SHA256),
		Addon:       rev.Entry.Name,
		Version:     version,
		Credentials: credentials(rev, from.Credentials),
	}
}

func credentials(rev *revision.Revision, secret string) Credentials {
	data := rev.Secrets[secret]
	ca := data["ca.crt"]
	if ca == nil {
		ca = data["cacerts"] // Fleet's name for it
	}
	return Credentials{Username: string(data["username"]), Password: string(data["password"]), CA: ca}
}

// moveImages points the images that the Addon lists at the set's registry, wherever they stand: operators take them as arguments too.
func (j job) moveImages(objects []Object) {
	if j.rev.ImageRegistry == "" {
		return
	}
	for _, image := range j.rev.Addon.Images {
		whole := regexp.MustCompile(`(^|\\[nt]|[^-\w./])` + regexp.QuoteMeta(image.Repository) + `($|[^-\w./])`)
		moved := []byte("${1}" + InRegistry(image.Repository, j.rev.ImageRegistry) + "${2}")
		for i := range objects {
			if !objects[i].IsCRD() && bytes.Contains(objects[i].JSON, []byte(image.Repository)) {
				objects[i].JSON = whole.ReplaceAll(objects[i].JSON, moved)
			}
		}
	}
}

// InRegistry replaces an image's host with a registry, unless that is empty.
func InRegistry(image, registry string) string {
	if registry == "" {
		return image
	}
	if host, path, ok := strings.Cut(image, "/"); ok && (strings.ContainsAny(host, ".:") || host == "localhost") {
		image = path
	}
	return registry + "/" + image
}
