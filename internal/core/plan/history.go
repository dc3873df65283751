package plan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// withHistory adds what templates may know of the add-on itself on this cluster. A template gets each only by naming it, so that no other target changes.
func (in Input) withHistory(view cluster.View, used reads, recorded *v1alpha1.Assignment, target v1alpha1.Target) cluster.View {
	view.Data = maps.Clone(view.Data)
	names := func(key string) bool {
		return slices.ContainsFunc(used.render, func(path []string) bool { return len(path) > 0 && path[0] == key })
	}
	if names("SourcesID") {
		// It tells no more about a Secret than these names do, and Fleet's objects carry those. The prefix keeps YAML from taking it for a number.
		view.Data["SourcesID"] = "id-" + digest.Of(16, append([]string{revision.Base(target.Revision), target.Sources}, target.ValuesFrom...)...)
	}
	if names("Adopted") {
		view.Data["Adopted"] = adopted(in.adopt, recorded)
	}
	return view
}

// adopted follows the entry until the add-on has been ready, and then stays: adopt is often set for a day.
func adopted(adopt bool, recorded *v1alpha1.Assignment) bool {
	if recorded == nil || recorded.Hash != "" || len(recorded.Releases) == 0 {
		return adopt
	}
	// If the templates that ran did not name it, there is only the entry to go by.
	was := struct{ Adopted bool }{adopt}
	_ = json.Unmarshal([]byte(recorded.Inputs), &was)
	return was.Adopted || adopt && !recorded.Installed
}

// withAdoptions adds to the guesses at a lost record those that differ from the entry's adopt of today.
func withAdoptions(guesses []v1alpha1.Assignment) []v1alpha1.Assignment {
	lost := guesses[0]
	for _, inputs := range []string{`{"Adopted":true}`, `{"Adopted":false}`} {
		lost.Hash, lost.Inputs, lost.Installed = "", inputs, true
		guesses = append(guesses, lost)
	}
	return guesses
}
