package render

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Edits say how a chart that Helm renders on the cluster comes to give the release's objects.
// Rendering it there keeps its hooks, its lookups and its Secret values.
type Edits struct {
	// Patches are for kustomize, which runs on all that the chart prints but its hooks.
	Patches []PatchPart
	// Replaced stand in for the documents that kustomize cannot be given, by Object.Document. A deleted one has no JSON.
	// It is nil only if no patch matches.
	Replaced map[string]Object
	// Unpacked is the chart's files with its subcharts as folders, if a document may be replaced.
	Unpacked map[string][]byte
}

type head struct {
	Metadata struct {
		Namespace   string
		Annotations map[string]any
	}
}

func headOf(object Object) (h head) {
	_ = json.Unmarshal(object.JSON, &h) // a malformed field counts as absent
	return h
}

func (h head) hook() string {
	hook, _ := h.Metadata.Annotations[inventory.HookAnnotation].(string)
	return hook
}

// Document identifies an object among those that a chart prints. A hook may have the name of another object.
func (o Object) Document() string {
	h := headOf(o)
	return strings.Join([]string{o.APIVersion, o.Kind, h.Metadata.Namespace, o.Name, h.hook()}, " ")
}

// patchOnCluster notes in a chart how the changes are to be made again when the cluster renders it.
func (j job) patchOnCluster(ctx context.Context, chart *Chart, parts []PatchPart, printed []Object, changes []change) error {
	if len(parts) == 0 {
		return nil
	}
	chart.Edits.Replaced = map[string]Object{}
	byKustomize := !chart.ambiguous && suitsKustomize(chart.Files, printed)
	if byKustomize {
		chart.Edits.Patches = parts
	}
	for _, c := range changes {
		hook := headOf(c.before).hook()
		switch deleted := c.after.JSON == nil; {
		case c.before.InCRDs && (deleted || !c.before.Is(c.after.Ref)):
			return fmt.Errorf("a patch cannot delete or rename %s: Helm installs all of a chart's crds folder", c.before.Describe())
		case !deleted && (hook == "") != (headOf(c.after).hook() == ""):
			return fmt.Errorf("a patch cannot change whether %s is a hook; leave its annotation %s alone", c.before.Describe(), inventory.HookAnnotation)
		case hook != "" && bytes.Contains(c.before.JSON, []byte(`"generateName":"`+c.before.Name+`"`)):
			return fmt.Errorf("the hook %s has only a generateName, so it cannot be patched; leave it out of the patch's target", c.before.Describe())
		case c.before.InCRDs, byKustomize && hook == "":
		case c.before.Generated != "" && !deleted:
			return fmt.Errorf("%s differs at each render, and a patch would fix it at one of them; leave it out of the patch's target", c.before.Describe())
		default:
			chart.Edits.Replaced[c.before.Document()] = c.after
		}
	}
	if len(chart.Edits.Replaced) == 0 {
		return nil
	}
	return j.unpackSubcharts(ctx, chart)
}

// plainPath is what kustomize takes for the name of a file, of which it is given all.
var plainPath = regexp.MustCompile(`^[-\w.:/]+$`)

// suitsKustomize reports whether kustomize can take a chart and all that it prints. Helm 4 gives it the hooks too.
func suitsKustomize(files map[string][]byte, printed []Object) bool {
	for name, content := range files {
		nameless := strings.Contains(name, "templates/") && namelessObject.Match(content)
		if nameless || !plainPath.MatchString(name) || strings.Contains(name, "..") {
			return false
		}
	}
	for i, object := range printed {
		same := func(other Object) bool {
			return !other.InCRDs && other.Kind == object.Kind && other.Name == object.Name && sameForKustomize(other.Namespace, object.Namespace)
		}
		if !object.InCRDs && (slices.ContainsFunc(printed[:i], same) || bytes.Contains(object.JSON, []byte(`"config.kubernetes.io/local-config":`))) {
			return false
		}
	}
	return true
}

var namelessObject = regexp.MustCompile(`(?m)^ {0,4}generateName:`)

func sameForKustomize(a, b string) bool { return a == b || a+b == "default" }

var packedSubchart = regexp.MustCompile(`^(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz$`)

func (j job) unpackSubcharts(ctx context.Context, chart *Chart) (err error) {
	var add func(into map[string][]byte, folder string, files map[string][]byte) error
	add = func(into map[string][]byte, folder string, files map[string][]byte) error {
		for name, content := range files {
			if !packedSubchart.MatchString(name) {
				into[folder+name] = content
				continue
			}
			inner, err := j.engine.ChartFiles(ctx, content)
			if err == nil {
				err = add(into, folder+strings.TrimSuffix(name, ".tgz")+"/", inner)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	content, err := j.charts.Get("unpacked/"+chart.Digest, func() (*chartContent, error) {
		all := map[string][]byte{}
		return &chartContent{files: all}, add(all, "", chart.Files)
	})
	if err == nil {
		chart.Edits.Unpacked = content.files
	}
	return err
}
