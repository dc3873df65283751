package convert

import (
	"strings"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// nearMisses reports the objects that would be converted but for a slip in their syntax, name, kind or apiVersion.
func nearMisses(tree *input.Tree) []Note {
	var notes []Note
	for _, skipped := range tree.Skipped {
		if _, ok := convertibleKinds[skipped.Object.Kind]; ok {
			notes = append(notes, Note{Object: skipped.Object.String(), LeftOut: true, Position: skipped.Position, Message: "not converted: " + skipped.Message})
		}
	}
	for _, object := range tree.Others {
		group, _, _ := strings.Cut(object.GetAPIVersion(), "/")
		for kind, version := range convertibleKinds {
			nearKind := strings.EqualFold(object.GetKind(), kind) || words.Slip(object.GetKind(), kind)
			// Other projects have a kind called Bundle.
			nearGroup := group == version.Group || words.Slip(group, version.Group) || kind == kindResourceSet
			if nearKind && nearGroup && !isConvertible(object) {
				key := keyOf(object)
				notes = append(notes, Note{
					Object: key.String(), LeftOut: true, Position: tree.Position(key.Kind, key.Namespace, key.Name),
					Message: "not converted: its type is unknown; did you mean apiVersion: " + version.String() + " and kind: " + kind + "?",
				})
			}
		}
	}
	return notes
}
