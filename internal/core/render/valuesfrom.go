package render

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// StandInPrefix opens the text that stands for a value which is known only live.
const StandInPrefix = "fitout-stand-in-"

// errNotHeld is for a revision that was not given the cluster's own data of its target.
var errNotHeld = errors.New("the stored copy of its source is not at hand")

// valuesOf returns what one valuesFrom item gives. That is nil if it is optional and missing, or empty.
func valuesOf(source revision.Source, ref revision.Reference) (map[string]any, error) {
	text := source.Data[ref.Key]
	switch {
	case !source.Found() && !ref.Optional:
		return nil, fmt.Errorf("%s: %w", ref.Field, errNotHeld)
	case !source.Found() || len(text) == 0 && ref.Path == "" && source.StandIn == "":
		return nil, nil
	case source.StandIn != "" && ref.Path == "":
		return map[string]any{}, nil
	case source.StandIn != "":
		// It changes with the ciphertext, so that a diff shows where a rotation lands.
		text = []byte(StandInPrefix + digest.Of(8, source.Name, ref.Key, string(text)))
	}
	values, err := placed(text, ref.Path)
	if err != nil {
		return nil, fmt.Errorf("%s, key %s: %w", source, ref.Key, err)
	}
	return values, nil
}

// placed returns the text as a string at a path or, with no path, as the values that it spells.
func placed(text []byte, path string) (map[string]any, error) {
	if path == "" {
		return manifest.ParseValues(text)
	}
	if !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8 text, so it cannot be a value; store it in base64")
	}
	keys, err := revision.SplitPath(path)
	if err != nil {
		return nil, err
	}
	var value any = string(text)
	for _, key := range slices.Backward(keys) {
		value = map[string]any{key: value}
	}
	return value.(map[string]any), nil
}
