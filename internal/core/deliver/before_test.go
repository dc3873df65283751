package deliver_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
)

// kubernetes is the model's Cluster in an upgrade. The zero value leaves it at its fixed minor.
type kubernetes struct {
	cluster.Upgrade
	minor, hook                 string
	paused, unreadable, refuses bool
	hookWrites                  int
}

func (k *kubernetes) show(s *deliver.Snapshot) {
	if k.minor == "" {
		return
	}
	s.Cluster = s.Cluster.DeepCopy()
	s.Cluster.Spec.Paused, s.View.Upgrade, s.View.Facts.KubernetesMinor = &k.paused, k.Upgrade, k.minor
	if k.hook != "" {
		s.Cluster.Annotations[v1alpha1.UpgradeHookAnnotation] = k.hook
	}
	if k.unreadable {
		s.View.Upgrade, s.View.Unknown = cluster.Upgrade{}, map[string]string{"ControlPlane": "forbidden"}
	}
	if k.refuses {
		s.HookRefused = errors.New("forbidden")
	}
}

func (k *kubernetes) write(hook *deliver.SetHook) {
	if hook != nil {
		k.hook = strings.Join(hook.Addons, ",")
		k.hookWrites++
	}
}

// leading has a version for each pair of minors from 1.33 and 1.34 on.
var leading = []v1alpha1.Version{{Version: "1.1.0", Kubernetes: ">=1.33 <1.35"}, {Version: "1.2.0", Kubernetes: ">=1.34 <1.36"}, {Version: "1.3.0", Kubernetes: ">=1.34 <1.37"}}

func upgradable(t *testing.T, a addon) *world {
	w := newWorld(t)
	w.kubernetes = kubernetes{minor: "1.34", Upgrade: cluster.Upgrade{Furthest: "1.35", Topology: true}}
	a.name, a.main, a.first = "web", web.main, true
	w.give(a)
	w.rest()
	return w
}

// hookState is the add-on's version on the cluster, the annotation and the condition.
func (w *world) hookState() string {
	condition := "-"
	if c := meta.FindStatusCondition(w.status.Conditions, v1alpha1.ConditionControlPlaneHeld); c != nil {
		condition = string(c.Status) + " " + c.Reason
	}
	return versionIn.FindStringSubmatch(w.objects[ref(web.main)].content)[1] + " " + cmp.Or(w.kubernetes.hook, "-") + " " + condition
}

func TestHoldingTheControlPlane(t *testing.T) {
	type steps = []func(*world)
	on := func(change func(*kubernetes)) func(*world) { return func(w *world) { change(&w.kubernetes) } }
	raise := on(func(k *kubernetes) { k.To, k.Pending = "1.35", true })
	lower := on(func(k *kubernetes) { k.To, k.Pending = "", false })
	patch := on(func(k *kubernetes) { k.Pending = true })
	release := on(func(k *kubernetes) { k.hook = "" })
	ignore := on(func(k *kubernetes) { k.To, k.Begun, k.HooksOff = "1.35", true, true })
	refuse := on(func(k *kubernetes) { k.refuses = true })
	classless := on(func(k *kubernetes) { k.Topology = false })
	arrive := func(furthest string) func(*world) {
		return on(func(k *kubernetes) { k.minor, k.Upgrade = "1.35", cluster.Upgrade{Furthest: furthest, Topology: true} })
	}
	pause, bad := edit("web", func(a *addon) { a.paused = true }), addon{bad: "1.2.0"}
	for name, c := range map[string]struct {
		addon addon
		then  steps
		ends  string
	}{
		"it will have to move":         {ends: "1.1.0 web False HookSet"},
		"it will not":                  {then: steps{on(func(k *kubernetes) { k.minor, k.Furthest = "1.33", "1.34" })}, ends: "1.1.0 - -"},
		"it will in a chained upgrade": {then: steps{raise, on(func(k *kubernetes) { k.To, k.Pending, k.Furthest = "", false, "1.36" })}, ends: "1.2.0 web False HookSet"},
		"it is pinned":                 {addon: addon{pin: "1.1.0"}, then: steps{raise}, ends: "1.1.0 - -"},
		"it is installed once":         {addon: addon{once: true}, then: steps{raise}, ends: "1.1.0 - -"},
		"a patch goes through":         {then: steps{patch}, ends: "1.1.0 - -"},
		"the hook is back after it":    {then: steps{patch, lower}, ends: "1.1.0 web False HookSet"},
		"it moves and is ready":        {then: steps{raise}, ends: "1.2.0 - -"},
		"the hook is back for 1.36":    {then: steps{raise, arrive("1.36")}, ends: "1.2.0 web False HookSet"},
		"the agent is away":            {then: steps{suffer(trouble{agentDown: true}), raise}, ends: "1.1.0 web True WaitingForAddons"},
		"its templates are slow":       {then: steps{suffer(trouble{slowTemplates: "web"}), raise}, ends: "1.1.0 web True WaitingForAddons"},
		"the new version fails":        {bad, steps{raise}, "1.2.0 web True WaitingForAddons"},
		"and the record is lost":       {bad, steps{raise, (*world).loseRecord}, "1.2.0 web True WaitingForAddons"},
		"and the status is lost":       {bad, steps{raise, func(w *world) { w.status = v1alpha1.ClusterAddonsStatus{} }}, "1.2.0 web True WaitingForAddons"},
		"and it is paused for repair":  {bad, steps{raise, pause}, "1.2.0 web True WaitingForAddons"},
		"and is pinned back":           {bad, steps{raise, edit("web", func(a *addon) { a.pin = "1.1.0" })}, "1.1.0 web True WaitingForAddons"},
		"and is mended":                {bad, steps{raise, edit("web", func(a *addon) { a.bad = "" })}, "1.2.0 - -"},
		"and a person releases it":     {bad, steps{raise, release}, "1.2.0 - False HookMissed"},
		"and the version is lowered":   {bad, steps{raise, lower}, "1.2.0 web False HookSet"},
		"and the set drops it":         {bad, steps{raise, drop("web")}, "1.2.0 - -"},
		"and a read fails":             {bad, steps{raise, on(func(k *kubernetes) { k.unreadable = true })}, "1.2.0 web True WaitingForAddons"},
		"it is paused":                 {then: steps{pause, raise}, ends: "1.1.0 web True WaitingForAddons"},
		"the Cluster is paused":        {then: steps{on(func(k *kubernetes) { k.paused = true }), patch}, ends: "1.1.0 web False HookSet"},
		"RuntimeSDK is off":            {then: steps{ignore}, ends: "1.2.0 web False HookIgnored"},
		"and the upgrade is over":      {then: steps{ignore, arrive("1.35")}, ends: "1.2.0 - -"},
		"there is no class":            {then: steps{classless}, ends: "1.1.0 - False NoClusterClass"},
		"it moves without one":         {then: steps{classless, raise}, ends: "1.2.0 - -"},
		"the hook cannot be set":       {then: steps{refuse, release}, ends: "1.1.0 - False WriteFailed"},
		"the hook cannot be removed":   {then: steps{refuse, raise}, ends: "1.2.0 web True WriteFailed"},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), upgradable(t, c.addon)
			for _, step := range c.then {
				step(w)
				w.rest()
			}
			g.Expect(w.hookState()).To(Equal(c.ends))
			writes, status := w.kubernetes.hookWrites, w.status
			w.restart()
			w.rest()
			g.Expect(w.kubernetes.hookWrites).To(Equal(writes))
			g.Expect(meta.FindStatusCondition(w.status.Conditions, v1alpha1.ConditionControlPlaneHeld)).
				To(Equal(meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionControlPlaneHeld)))
		})
	}
}

func TestAHoldSaysWhyAReadyAddonDoesNotEndIt(t *testing.T) {
	for says, change := range map[string]func(*addon){
		"web 1.1.0 is pinned and not listed for it;":              func(a *addon) { a.pin = "1.1.0" },
		"web 1.1.0 has syncPolicy Once and is not listed for it;": func(a *addon) { a.once = true },
		"web 1.1.0 is Paused;":                                    func(a *addon) { a.paused = true },
	} {
		w := upgradable(t, addon{bad: "1.2.0"})
		w.edit("web", change)
		w.kubernetes.To, w.kubernetes.Pending = "1.35", true
		w.rest()
		NewWithT(t).Expect(meta.FindStatusCondition(w.status.Conditions, v1alpha1.ConditionControlPlaneHeld)).To(HaveField("Message", ContainSubstring(says)))
	}
}

func TestTheHoldOutlastsAManagerKilledAtAnyWrite(t *testing.T) {
	for crashAt := range 12 {
		g, w := NewWithT(t), upgradable(t, addon{})
		w.kubernetes.To, w.kubernetes.Pending, w.crashAt = "1.36", true, crashAt
		for range 30 {
			if w.round(); w.kubernetes.hook == "" {
				break
			}
		}
		g.Expect(w.hookState()).To(HavePrefix("1.3.0 - "), "killed at write %d", crashAt)
	}
}
