package steer_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

func TestApprove(t *testing.T) {
	type entry = v1alpha1.EntryStatus
	waits := func(reason, wave, revision string) entry {
		return entry{Phase: v1alpha1.RolloutWaiting, Waiting: &v1alpha1.RolloutWait{Reason: reason, Wave: wave, Revision: revision}}
	}
	const approval, earlier = v1alpha1.ReasonWaitingForApproval, "calico/prod=v1-old"
	idle, changing := entry{Phase: v1alpha1.RolloutComplete}, entry{Phase: v1alpha1.RolloutProgressing}
	atStaging, atProd, atNight := waits(approval, "staging", "v1-new"), waits(approval, "prod", "v1-new"), waits(v1alpha1.ReasonWaitingForWindow, "prod", "v1-new")
	for name, test := range map[string]struct {
		calico, olm entry
		addon       string
		asked       steer.Approval
		// approved is empty if it stays as it was.
		approved, skipped, says string
	}{
		"all that waits":               {calico: atProd, olm: atStaging, approved: "calico/prod=v1-new,olm/staging=v1-new"},
		"not what is still on trial":   {calico: atProd, olm: changing, approved: "calico/prod=v1-new"},
		"only the wave that is named":  {calico: atProd, olm: atStaging, asked: steer.Approval{Wave: "staging"}, approved: earlier + ",olm/staging=v1-new"},
		"ahead, by name":               {calico: idle, olm: changing, asked: steer.Approval{Wave: "prod"}, approved: earlier + ",olm/prod=v1-new"},
		"a second run goes no further": {calico: changing, olm: idle, says: "choose with --wave (staging, prod)"},
		"nothing waits":                {calico: idle, olm: idle, says: "no change waits"},
		"an uninstall":                 {calico: waits(approval, "prod", rollout.Uninstall), olm: idle, approved: earlier + ",calico/prod=uninstall@TIME"},
		"now, in every wave":           {calico: atNight, olm: idle, asked: steer.Approval{Now: true}, skipped: "calico=v1-new@TIME"},
		"now, with its approval":       {calico: atProd, olm: atNight, addon: "calico", asked: steer.Approval{Wave: "prod", Now: true}, approved: "calico/prod=v1-new", skipped: "calico/prod=v1-new@TIME"},
		"now takes no other along":     {calico: atProd, olm: atNight, asked: steer.Approval{Now: true}, says: "(calico, olm); choose with --addon"},
		"another revision":             {calico: atProd, olm: idle, asked: steer.Approval{Revision: "v1-old"}, says: "is not at revision v1-old"},
		"an entry with an error":       {calico: entry{Error: "no Addon"}, addon: "calico", asked: steer.Approval{Wave: "prod"}, says: "no revision to approve"},
		"a mistyped wave":              {calico: atProd, asked: steer.Approval{Wave: "prd"}, says: "it has staging, prod, rest"},
		"a wave that needs none":       {calico: atProd, asked: steer.Approval{Wave: "rest"}, says: "add --now"},
	} {
		t.Run(name, func(t *testing.T) {
			test.calico.Name, test.olm.Name = "calico", "olm"
			c, set := newSet(t, test.calico, test.olm), &v1alpha1.AddonSet{}
			must(t, c.Get(t.Context(), key, set))
			set.Annotations = map[string]string{v1alpha1.ApprovedAnnotation: earlier}
			set.Spec.Rollout = &v1alpha1.Rollout{
				Waves:   []v1alpha1.Wave{{Name: "staging", Approval: v1alpha1.ApprovalManual}, {Name: "prod", Approval: v1alpha1.ApprovalManual}},
				Windows: []v1alpha1.Window{{Schedule: "@daily", Duration: metav1.Duration{Duration: time.Hour}}},
			}
			must(t, c.Update(t.Context(), set))
			lines, err := steer.Set{Client: c, Key: key, Addon: test.addon}.Approve(t.Context(), test.asked)
			if err != nil {
				lines = []string{err.Error()}
			}
			must(t, c.Get(t.Context(), key, set))
			if test.approved == "" {
				test.approved = earlier
			}
			read := func(annotation string) string {
				return regexp.MustCompile(`@[\dT:-]+Z$`).ReplaceAllString(set.Annotations[annotation], "@TIME")
			}
			if read(v1alpha1.ApprovedAnnotation) != test.approved || read(v1alpha1.SkipWindowsAnnotation) != test.skipped || !strings.Contains(strings.Join(lines, "\n"), test.says) {
				t.Errorf("it says %q, and leaves %v", lines, set.Annotations)
			}
		})
	}
}
