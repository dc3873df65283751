package fleet

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// builtAs returns the object of a step, in a set that names that account.
func builtAs(t *testing.T, step, account string) *unstructured.Unstructured {
	set := fixture.Own("AddonSet", "s", "clusters: {selector: {}}, addons: [{name: a}], serviceAccount: "+account)
	mirror := fixture.Mirror(t, fixture.Chart{Name: "app", Files: map[string]string{"templates/m.yaml": fixture.ConfigMap("m", "")}})
	d, releases := fixture.Rendered(t, mirror, strings.Replace(set, ", serviceAccount: }", "}", 1), fixture.Addon("a", "steps: ["+step+"]"))
	delivery, err := NewBuilder().Build(Request{Revision: d.Revision, Target: d.Target, HelmKind: KindHelmOp}, releases[0])
	NewWithT(t).Expect(err).To(Succeed())
	return unstructuredOf(t, delivery.Object)
}

func TestServiceAccount(t *testing.T) {
	g := NewWithT(t)
	editedAs := func(object *unstructured.Unstructured, account string) bool {
		object.Object["spec"].(map[string]any)["serviceAccount"] = account
		return summarizeWritten(readAs[liveObject](t, object)).Edited
	}
	for _, step := range []string{inRepository, fixture.Step("s", fixture.ConfigMap("m", ""))} {
		with, without := builtAs(t, step, "deployer"), builtAs(t, step, "")
		g.Expect(with.Object["spec"]).To(HaveKeyWithValue("serviceAccount", "deployer"))
		g.Expect(without.Object["spec"]).NotTo(HaveKey("serviceAccount"))
		g.Expect(with.GetLabels()).NotTo(Equal(without.GetLabels()), "a change of account is a new target")
		g.Expect([]bool{editedAs(with, "deployer"), editedAs(with, "other"), editedAs(with, ""), editedAs(without, "theirs")}).To(Equal([]bool{false, true, true, false}))
	}
}

func TestAPolicysRefusal(t *testing.T) {
	const required, disallowed = "serviceAccount is required by Policy but is not set", "disallowed serviceAccount a: not in the list"
	for name, c := range map[string]struct {
		account, condition, message string
		want                        deliver.Fault
	}{
		"of a Bundle":            {"", "Ready", required, deliver.AccountRefused},
		"of a HelmOp":            {"", "Accepted", required, deliver.AccountRefused},
		"of an account":          {"a", "Ready", disallowed, deliver.AccountRefused},
		"of a Policy's default":  {"", "Accepted", disallowed, deliver.AccountRefused},
		"of an earlier account":  {"b", "Ready", disallowed, deliver.NoFault},
		"from before it had one": {"a", "Accepted", required, deliver.NoFault},
		"of a repository":        {"a", "Accepted", "disallowed helm repo x", deliver.ChartRefused},
		"only not ready":         {"", "Ready", "Modified(1) [Cluster a/b]: " + required, deliver.NoFault},
	} {
		t.Run(name, func(t *testing.T) {
			object := builtAs(t, inRepository, c.account)
			object.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": c.condition, "status": "False", "message": c.message}}}
			NewWithT(t).Expect(reportOn(summarizeWritten(readAs[liveObject](t, object)), Deployment{}, false).Fault).To(Equal(c.want))
		})
	}
}
