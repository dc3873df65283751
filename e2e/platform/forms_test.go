//go:build e2e

package platform

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab/mirror"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

var forms = []string{"plain", "kustomized", "local", "root", "remote"}

// checkForms has Fleet make a Bundle of each kind of folder, and compares the manager's revisions with those that files give.
func checkForms(t *testing.T, r *rig.Rig) {
	g, checkout, charts := NewWithT(t), t.TempDir(), t.TempDir()
	archive, err := txtar.ParseFile(rig.Repository("internal", "kube", "fleet", "bundle", "testdata", "folders.txtar"))
	r.Must(err)
	published := map[string]string{}
	for _, file := range archive.Files {
		if name, ok := strings.CutPrefix(file.Name, "published/"); ok {
			published[name] = string(file.Data)
		}
	}
	write(r, filepath.Join(charts, "published-1.0.0.tgz"), string(sourcetest.Package(t, "published", "1.0.0", published)))
	repository, err := mirror.Start(charts)
	r.Must(err)
	defer repository.Close()
	for _, file := range archive.Files {
		write(r, filepath.Join(checkout, file.Name), strings.ReplaceAll(string(file.Data), "CHARTS", repository.URL))
	}

	own := fixture.Own("AddonSet", "forms/set", "clusters: {selector: {}}, addons: [{name: "+strings.Join(forms, "}, {name: ")+"}]")
	for _, form := range forms {
		own += fixture.Own("Addon", "forms/"+form, fmt.Sprintf("steps: [{name: main, bundle: %s}]", form))
	}
	offline := func(stdin string, paths ...string) map[string]string {
		tree, err := input.Read(append(paths, "-"), strings.NewReader(own+stdin))
		r.Must(err)
		world, err := preview.FromTree(tree)
		r.Must(err)
		names := map[string]string{}
		for form, resolved := range world.Sets[0].Entries {
			g.Expect(resolved.Problem).To(BeNil())
			names[form] = resolved.Revision.Name
		}
		return names
	}
	wanted := offline("", checkout)
	awaitWanted := func() {
		for _, form := range forms {
			awaitEntry(r, "forms/set", form, "at "+wanted[form], func(s v1alpha1.EntryStatus) bool { return s.Revision == wanted[form] && s.Error == "" })
		}
	}
	job := func(commit string, flags ...string) string {
		return gitJob(r, checkout, "forms", commit, append(append(flags, "forms"), forms...)...)
	}

	r.Apply("forms", own)
	awaitEntry(r, "forms/set", "plain", "to miss its Bundle", func(s v1alpha1.EntryStatus) bool {
		return strings.Contains(s.Error, "Bundle forms/plain: it does not exist")
	})
	job("a")
	awaitWanted()
	// The command line prints no separator between the Bundles of one path.
	g.Expect(offline(strings.ReplaceAll("\n"+job("a", "--output", "-"), "\napiVersion:", "\n---\napiVersion:"))).To(Equal(wanted))

	// Another commit, compressed, changes one folder. From Fleet 0.13 a change of values alone is one of a Secret.
	write(r, filepath.Join(checkout, "plain", "README.md"), "Other words.")
	write(r, filepath.Join(checkout, "shared", "two.yaml"), "c: changed")
	changed := offline("", checkout)["local"]
	g.Expect(changed).NotTo(Equal(wanted["local"]))
	wanted["local"] = changed
	job("b", "--compress")
	g.Expect(rig.Field(r.Get(r.Management, rig.FleetAPI, "Bundle", "forms/plain"), "spec.resources.0.encoding")).To(Equal(`"base64+gz"`))
	awaitWanted()

	var live string
	for _, kind := range [][2]string{{rig.FleetAPI, "Bundle"}, {"v1", "Secret"}} {
		for _, object := range r.List(r.Management, kind[0], kind[1]) {
			if object.GetNamespace() == "forms" && wanted[object.GetName()] != "" {
				object.SetManagedFields(nil)
				live += r.Encode(&object)
			}
		}
	}
	g.Expect(offline(live)).To(Equal(wanted))
	if path := os.Getenv("RECORD_BUNDLES"); path != "" {
		write(r, path, strings.ReplaceAll(live, repository.URL, "CHARTS"))
	}
}
