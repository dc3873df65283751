package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Why a source is known only live.
const (
	notInInput = "not in the input"
	encrypted  = "encrypted with SOPS"
)

// offline is a library with nothing behind it. Secrets are often kept out of Git, so one that it lacks may well exist.
type offline struct{ *library }

// StandIn implements revision.Files.
func (l offline) StandIn(kind, name string) revision.Source {
	source := l.sealed(kind, name)
	if !source.Found() && kind == revision.KindSecret && l.secrets[name] == nil && l.fault(kind, name) == nil {
		source.StandIn = notInInput
	}
	return source
}

// sealed returns the stand-in for an encrypted object, and for any other one that is not Found.
func (l *library) sealed(kind, name string) revision.Source {
	if source, ok := l.encrypted[input.Key{Kind: kind, Namespace: l.namespace, Name: name}]; ok {
		source.StandIn = encrypted
		return source
	}
	return revision.Source{Kind: kind, Namespace: l.namespace, Name: name}
}

// given returns an object that a cluster names, if the files have it.
func (l *library) given(kind, name string) (revision.Source, error) {
	source := l.sealed(kind, name)
	if source.Found() {
		return source, nil
	}
	if object := l.objects[source.String()]; object != nil {
		source = revision.OwnSource(kind, object)
	}
	return source, l.fault(kind, name)
}

// own is the plan.OwnReader of files.
func (l libraries) own(_ context.Context, kind, namespace, name string) (revision.Source, error) {
	source, err := l.of(namespace).given(kind, name)
	if err == nil && !source.Found() {
		source = offline{l.of(namespace)}.StandIn(kind, name)
	}
	return source, err
}

// ownOver reads the files, and live what they lack or hold encrypted.
func (l libraries) ownOver(live plan.OwnReader) plan.OwnReader {
	return func(ctx context.Context, kind, namespace, name string) (revision.Source, error) {
		given, err := l.of(namespace).given(kind, name)
		if err != nil || given.Found() && given.StandIn == "" {
			return given, err
		}
		if now, err := live(ctx, kind, namespace, name); err != nil || now.Labelled || !given.Found() {
			return now, err
		}
		return given, nil
	}
}

// StandIn implements revision.Files. What is encrypted in the files is read live, if it is there.
func (l layered) StandIn(kind, name string) revision.Source {
	source, exists := l.files.sealed(kind, name), false
	if source.Found() && kind == revision.KindSecret {
		data, _ := l.live.Secret(name) // the library keeps the error
		exists = data != nil
	} else if source.Found() {
		data, _ := l.live.ConfigMap(name)
		exists = data != nil
	}
	if exists {
		return revision.Source{}
	}
	return source
}

// standIns collects what a world's plans have had to stand in for: each object, with why.
type standIns struct{ sync.Map }

func (s *standIns) note(rev *revision.Revision) {
	if rev != nil {
		for _, source := range rev.StandIns() {
			s.Store(source.String(), source.StandIn)
		}
	}
}

// NoteStandIns remembers the stand-ins of a cluster's plan.
func (w *World) NoteStandIns(p plan.Plan) {
	for _, d := range p.Addons {
		w.standIns.note(d.Revision)
	}
}

// StandInWarnings has one line for each cause of a stand-in in the plans so far.
func (w *World) StandInWarnings() (warnings []string) {
	byCause := map[string][]string{}
	w.standIns.Range(func(object, why any) bool {
		byCause[why.(string)] = append(byCause[why.(string)], object.(string))
		return true
	})
	for _, why := range slices.Sorted(maps.Keys(byCause)) {
		objects, verb := slices.Sorted(slices.Values(byCause[why])), "is"
		if len(objects) > 1 {
			verb = "are"
		}
		warnings = append(warnings, fmt.Sprintf("%s %s %s, so a stand-in is used here; the manager waits for the real content", words.Some(objects), verb, why))
	}
	return warnings
}
