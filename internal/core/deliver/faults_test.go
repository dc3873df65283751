package deliver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/diff"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// story is a cluster that runs some add-ons, what happens next, and how that must end.
type story struct {
	name    string
	running []addon
	then    func(*testing.T, *world)
	// ends has, for each add-on in the status, "STATE REASON" and the edition of its first object if that exists.
	ends map[string]string
	// says is in the message of one of them.
	says string
	// deletes are all the objects that go, sorted.
	deletes []string
}

func tell(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t)
			w.give(s.running...)
			w.rest()
			if ready := meta.FindStatusCondition(w.status.Conditions, v1alpha1.ConditionReady); ready.Status != metav1.ConditionTrue {
				t.Fatalf("it begins with %s", ready.Message)
			}
			s.then(t, w)
			w.rest()
			ends, said := map[string]string{}, ""
			for _, status := range w.status.Addons {
				ends[status.Name], said = w.describe(status), said+status.Message+"; "+status.Next+"\n"
			}
			if d := cmp.Diff(s.ends, ends); d != "" || !strings.Contains(said, s.says) {
				t.Errorf("add-ons (-want +got):\n%swant %q in:\n%s", d, s.says, said)
			}
			if d := cmp.Diff(s.deletes, w.deleted()); d != "" {
				t.Errorf("deleted (-want +got):\n%s", d)
			}
			for _, violation := range w.violations {
				t.Error(violation)
			}
		})
	}
}

func (w *world) describe(status v1alpha1.AddonStatus) string {
	text := fmt.Sprint(status.State, " ", status.Reason)
	first := w.permits[status.Name].versions[0]
	if o := w.objects[first.objects(first.shape, "main")[0]]; o != nil {
		_, edition, _ := strings.Cut(o.content, "edition-")
		text += " " + edition[:strings.Index(edition, `"`)]
	}
	return text
}

func (w *world) deleted() []string {
	var names []string
	for _, c := range only(w.changes, func(c change) bool { return c.what == "delete" }) {
		names = append(names, c.object.Describe())
	}
	slices.Sort(names)
	return names
}

// do is a story's steps, each of which runs to its end before the next.
func do(steps ...func(*world)) func(*testing.T, *world) {
	return func(_ *testing.T, w *world) {
		for _, step := range steps {
			step(w)
			w.rest()
		}
	}
}

func give(addons ...addon) func(*world) { return func(w *world) { w.give(addons...) } }
func drop(name string) func(*world)     { return func(w *world) { w.drop(name) } }
func create(name string) func(*world)   { return func(w *world) { w.create(name) } }
func becomes(c shape) func(*world)      { return func(w *world) { w.editCluster(c) } }
func suffer(t trouble) func(*world)     { return func(w *world) { w.trouble = t } }

func edit(name string, change func(*addon)) func(*world) {
	return func(w *world) { w.edit(name, change) }
}

func writesNothing(w *world) {
	for _, a := range w.pass().Addons {
		if len(a.Writes) > 0 {
			w.violate("at rest, %s writes %+v", a.Name, a.Writes)
		}
	}
}

// patient keeps a rollout from timing out while the world comes to rest.
func patient(w *world) { w.set.Spec.Rollout.Timeout.Duration = 1000 * time.Hour }

func halting(w *world) { w.set.Spec.Rollout.OnFailure = v1alpha1.FailureHalt }

func edition(name, to string) func(*world) { return edit(name, func(a *addon) { a.edition = to }) }

var (
	app     = addon{name: "app", main: "Deployment default/app", uninstall: true}
	web     = addon{name: "web", main: "Deployment default/web"}
	network = addon{name: cni, main: "DaemonSet default/node, Deployment default/typha" + ifLarge}
)

func TestANamespaceStaysWhileItHoldsWhatIsNotTheAddons(t *testing.T) {
	owner := addon{name: "app", main: "Deployment shared/app, Namespace shared", uninstall: true}
	const claim = "PersistentVolumeClaim shared/data"
	tell(t, []story{{
		name: "an empty one goes", running: []addon{owner}, then: do(drop("app")),
		ends: map[string]string{}, deletes: []string{"Deployment shared/app", "Namespace shared"},
	}, {
		name: "a user's volume claim", running: []addon{owner}, then: do(create(claim), drop("app")),
		ends: map[string]string{"app": "Kept NamespaceInUse"}, says: "Namespace shared stays, because it holds PersistentVolumeClaim data",
		deletes: []string{"Deployment shared/app"},
	}, {
		name: "another add-on", running: []addon{owner, {name: "web", main: "Deployment shared/web"}}, then: do(drop("app")),
		ends: map[string]string{"app": "Kept NamespaceInUse", "web": "Ready Ready 1"}, says: "it holds the add-on web",
		deletes: []string{"Deployment shared/app"},
	}, {
		name: "it goes once it is empty", running: []addon{owner},
		then: do(create(claim), drop("app"), func(w *world) { delete(w.objects, ref(claim)) }),
		ends: map[string]string{}, deletes: []string{"Deployment shared/app", "Namespace shared"},
	}, {
		name: "it was there first", running: []addon{web}, then: do(create("Namespace shared"), give(owner), drop("app")),
		ends: map[string]string{"web": "Ready Ready 1"}, deletes: []string{"Deployment shared/app"},
	}, {
		name: "a change drops it, with prune", running: []addon{owner},
		then: do(create(claim), give(addon{name: "app", main: "Deployment shared/app", prune: true})),
		ends: map[string]string{"app": "Ready Ready 1"},
	}})
}

func TestWhatWasThereBeforeARevisionIsNeverDeleted(t *testing.T) {
	const theirs = "ConfigMap default/theirs"
	gains := func(edition string, adopt bool) func(*world) {
		return edit("app", func(a *addon) { a.main, a.edition, a.adopt = app.main+", "+theirs, edition, adopt })
	}
	tell(t, []story{{
		name: "the revision is blocked", running: []addon{app}, then: do(create(theirs), gains("2", false)),
		ends: map[string]string{"app": "Blocked RolloutHalted 1"}, says: "the cluster already has " + theirs,
	}, {
		name: "it adopts, fails and is rolled back", running: []addon{app}, then: do(create(theirs), gains(broken, true)),
		ends: map[string]string{"app": "Blocked RolloutHalted 1"}, says: "rolled back",
	}, {
		name: "a new step adopts, fails and is rolled back", running: []addon{app},
		then: do(create(theirs), edit("app", func(a *addon) { a.extra, a.adopt = theirs+", Deployment nowhere/fails", true })),
		ends: map[string]string{"app": "Blocked RolloutHalted 1"}, says: "rolled back",
	}, {
		name: "it adopts and is uninstalled", running: []addon{app}, then: do(create(theirs), gains("2", true), drop("app")),
		ends: map[string]string{}, deletes: []string{"Deployment default/app"},
	}, {
		name: "it is made while its step waits", running: []addon{app},
		then: do(halting, edit("app", func(a *addon) { a.extra, a.edition = theirs, broken }), create(theirs), edition("app", "3")),
		ends: map[string]string{"app": "Blocked AdoptionBlocked broken"}, says: "the cluster already has " + theirs,
	}, {
		name: "an earlier step has caused it", running: []addon{web},
		then: func(t *testing.T, w *world) {
			const account, custom = "ServiceAccount shared/default", "Widget shared/default"
			w.give(addon{name: "app", main: "Deployment shared/app, Namespace shared", extra: account + ", " + custom, uninstall: true})
			for w.round() && w.objects[ref("Namespace shared")] == nil {
				w.wait(time.Second)
			}
			if do(func(w *world) { w.create(account); w.create(custom) })(t, w); !strings.Contains(w.objects[ref(custom)].content, "edition-1") {
				t.Errorf("the second step was not applied: %+v", w.status.Addons)
			}
			w.drop("app")
		},
		ends: map[string]string{"web": "Ready Ready 1", "app": "Kept NamespaceInUse"}, deletes: []string{"Deployment shared/app"},
	}, {
		name: "a Helm release of the new step's name", running: []addon{app},
		then: func(t *testing.T, w *world) {
			key := types.NamespacedName{Namespace: "default", Name: "app-extra"}
			w.helm[key] = &helmRelease{keep: true, latest: []inventory.Ref{ref(theirs)}}
			if do(create(theirs), edit("app", func(a *addon) { a.extra, a.adopt, a.edition = theirs, true, broken }))(t, w); w.helm[key] == nil {
				t.Error("the rollback deleted its history")
			}
		},
		ends: map[string]string{"app": "Blocked RolloutHalted 1"},
	}, {
		name: "a rollback still takes what the revision made", running: []addon{app}, then: do(gains(broken, true)),
		ends: map[string]string{"app": "Blocked RolloutHalted 1"}, deletes: []string{theirs},
	}})
}

func TestALostRecordLiftsNoRule(t *testing.T) {
	lose, prune := (*world).loseRecord, edit(cni, func(a *addon) { a.prune = true })
	once := addon{name: "app", main: app.main, once: true}
	tell(t, []story{{
		name: "nothing is written", running: []addon{network, app, web},
		then: func(t *testing.T, w *world) {
			before := len(w.changes)
			if do(lose)(t, w); len(w.changes) > before {
				t.Errorf("it wrote %v", w.changes[before:])
			}
		},
		ends: map[string]string{cni: "Ready Ready 1", "app": "Ready Ready 1", "web": "Ready Ready 1"},
	}, {
		name: "a changed pod CIDR", running: []addon{network},
		then: func(t *testing.T, w *world) {
			if do(becomes(shape{otherCIDR: true}), lose)(t, w); !strings.Contains(w.objects[ref("DaemonSet default/node")].content, shape{}.cidr()) {
				t.Error("the new CIDR went through")
			}
		},
		ends: map[string]string{cni: "Blocked ConsentNeeded 1"}, says: "pod CIDRs",
	}, {
		name: "a label that drops a bootstrap workload", running: []addon{network}, then: do(becomes(shape{small: true}), lose),
		ends: map[string]string{cni: "Blocked ConsentNeeded 1"}, says: "prune: true",
	}, {
		name: "consent still works", running: []addon{network}, then: do(becomes(shape{small: true}), lose, prune),
		ends: map[string]string{cni: "Ready Ready 1"}, deletes: []string{"Deployment default/typha"},
	}, {
		name: "syncPolicy: Once", running: []addon{once}, then: do(edition("app", "2"), lose),
		ends: map[string]string{"app": "Ready Ready 1"},
	}, {
		name: "in the middle of a change that adds a step", running: []addon{app},
		then: do(patient, edit("app", func(a *addon) {
			a.main, a.extra, a.edition = app.main+", ConfigMap default/new", "ConfigMap default/extra", broken
		}), lose),
		ends: map[string]string{"app": "Waiting Unhealthy broken"},
	}, {
		name: "a held rollout", running: []addon{app}, then: do(func(w *world) { w.held = "app" }, edition("app", "2"), lose),
		ends: map[string]string{"app": "Waiting Queued 1"},
	}})
}

func TestAnUninstallIsCalledOffWhileNothingIsDeleted(t *testing.T) {
	stop, start := suffer(trouble{agentDown: true}), suffer(trouble{})
	begun := func(t *testing.T, w *world) {
		stop(w)
		w.drop("app")
		for range 4 {
			w.round()
			w.wait(20 * time.Second)
		}
		if w.record.Addon("app").Removal != v1alpha1.RemovalUninstalling {
			t.Fatalf("the uninstall has not begun: %+v", w.status.Addons)
		}
	}
	after := func(steps ...func(*world)) func(*testing.T, *world) {
		return func(t *testing.T, w *world) {
			begun(t, w)
			do(steps...)(t, w)
		}
	}
	withNamespace := addon{name: "app", main: "Deployment shared/app, Namespace shared", uninstall: true}
	ready := map[string]string{"app": "Ready Ready 1"}
	tell(t, []story{
		{name: "the entry is put back", running: []addon{app}, then: after(give(app), start), ends: ready},
		{name: "with a Namespace", running: []addon{withNamespace}, then: after(give(withNamespace), start), ends: ready},
		{name: "and the record is lost", running: []addon{app}, then: after(give(app), (*world).loseRecord, start), ends: ready},
		{
			name: "it is put back to be kept, and removed again", running: []addon{app},
			then: after(give(addon{name: "app", main: app.main}), drop("app"), start), ends: map[string]string{"app": "Kept NotSelected 1"},
		},
		{
			name: "the agent has been told to go ahead, and cannot be told otherwise", running: []addon{app},
			then: func(t *testing.T, w *world) {
				for w.drop("app"); w.bundles[0].keep; w.wait(10 * time.Second) {
					w.round()
				}
				w.noChart = "app"
				do(give(addon{name: "app", main: app.main}), drop("app"))(t, w)
			},
			ends: map[string]string{"app": "Kept NotSelected 1"},
		},
		{
			name: "the same, and another add-on is about to take its release up", running: []addon{app, web},
			then: func(t *testing.T, w *world) {
				for w.drop("app"); w.bundles[0].keep; w.wait(10 * time.Second) {
					w.round()
				}
				w.noChart, w.record.Addon("web").Releases[0].Name = "app", w.bundles[0].Name
				do(give(addon{name: "app", main: app.main}), drop("app"))(t, w)
			},
			ends: map[string]string{"app": "Kept NotSelected 1", "web": "Ready Ready 1"},
		},
		{
			name: "the same, and it is put back paused", running: []addon{app},
			then: func(t *testing.T, w *world) {
				for w.drop("app"); w.bundles[0].keep; w.wait(10 * time.Second) {
					w.round()
				}
				w.noChart = "app"
				do(give(addon{name: "app", main: app.main, paused: true}), writesNothing)(t, w)
			},
			ends: map[string]string{"app": "Paused Paused 1"},
		},
		{
			name: "it is not put back, and the agent cannot get the chart", running: []addon{withNamespace}, then: do(suffer(trouble{noChart: "app"}), drop("app")),
			ends: map[string]string{}, deletes: []string{"Deployment shared/app", "Namespace shared"},
		},
		{name: "it is not put back", running: []addon{app}, then: after(start), ends: map[string]string{}, deletes: []string{"Deployment default/app"}},
	})
}

func TestDiffAgreesWithTheController(t *testing.T) {
	hold := func(addon string) func(*world) { return func(w *world) { w.held = addon } }
	// foretold wants the report on the last step to be "ADDON: deletes OBJECT" and "ADDON: held" lines.
	foretold := func(want []string, last func(*world), before ...func(*world)) func(*testing.T, *world) {
		return func(t *testing.T, w *world) {
			do(before...)(t, w)
			last(w)
			var got []string
			for _, group := range w.restAsForetold().Groups {
				got = append(got, group.Addon+map[bool]string{true: ": held", false: ": goes ahead"}[group.Held != ""])
				for _, o := range only(group.Objects, func(o *diff.Object) bool { return o.Change == diff.Remove && !o.Kept }) {
					got = append(got, group.Addon+": deletes "+inventory.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}.Describe())
				}
			}
			if d := cmp.Diff(want, got); d != "" {
				t.Errorf("diff (-want +got):\n%s", d)
			}
		}
	}
	tell(t, []story{{
		name: "prune: true on a change that waits for consent", running: []addon{network},
		then: foretold([]string{"net: goes ahead", "net: deletes Deployment default/typha"}, edit(cni, func(a *addon) { a.prune = true }),
			halting, becomes(shape{small: true})),
		ends: map[string]string{cni: "Ready Ready 1"}, deletes: []string{"Deployment default/typha"},
	}, {
		name: "another add-on's rollout is paused", running: []addon{app, web}, then: foretold([]string{"web: goes ahead"}, edition("web", "2"), hold("app")),
		ends: map[string]string{"app": "Ready Ready 1", "web": "Ready Ready 2"},
	}, {
		name: "its own rollout is paused", running: []addon{app, web}, then: foretold([]string{"web: held"}, edition("web", "2"), hold("web")),
		ends: map[string]string{"app": "Ready Ready 1", "web": "Waiting Queued 1"},
	}, {
		name: "an uninstall", running: []addon{app}, then: foretold([]string{"app: goes ahead", "app: deletes Deployment default/app"}, drop("app")),
		ends: map[string]string{}, deletes: []string{"Deployment default/app"},
	}})
}

func TestReadyEndsWhenTheClusterIsNotFollowed(t *testing.T) {
	forbidden := plan.Problemf(v1alpha1.ReasonReconcileFailed, "secrets is forbidden")
	unwatched := plan.Problemf(v1alpha1.ReasonNamespaceNotWatched, "its ClusterClass is elsewhere").Then("add classes to --namespace")
	linkLocal := plan.Problemf(v1alpha1.ReasonNoKubeconfig, "its server resolves to a link-local address")
	// ready wants the cluster's condition after a failure has lasted that long.
	ready := func(want metav1.ConditionStatus, failure *plan.Problem, lasting time.Duration) func(*testing.T, *world) {
		return func(t *testing.T, w *world) {
			w.failure = failure
			w.pass()
			w.wait(lasting)
			if w.pass(); !meta.IsStatusConditionPresentAndEqual(w.status.Conditions, v1alpha1.ConditionReady, want) {
				t.Errorf("want Ready to be %s: %+v", want, w.status.Conditions)
			}
		}
	}
	tell(t, []story{{
		name: "every pass fails", running: []addon{app}, then: ready(metav1.ConditionUnknown, forbidden, 5*time.Second),
		ends: map[string]string{"app": "Unknown ReconcileFailed 1"}, says: "secrets is forbidden",
	}, {
		name: "one pass fails", running: []addon{app},
		then: func(t *testing.T, w *world) {
			ready(metav1.ConditionTrue, forbidden, time.Second)(t, w)
			w.failure = nil
		},
		ends: map[string]string{"app": "Ready Ready 1"},
	}, {
		name: "passes work again", running: []addon{app}, then: do(suffer(trouble{failure: forbidden}), suffer(trouble{})),
		ends: map[string]string{"app": "Ready Ready 1"},
	}, {
		name: "a namespace is not watched", running: []addon{app}, then: ready(metav1.ConditionUnknown, unwatched, 0),
		ends: map[string]string{"app": "Unknown NamespaceNotWatched 1"}, says: "add classes to --namespace",
	}, {
		name: "the kubeconfig is refused", running: []addon{network}, then: do(suffer(trouble{problem: linkLocal}), give(web)),
		ends: map[string]string{cni: "Unknown NoKubeconfig 1", "web": "Blocked NoKubeconfig"}, says: "link-local",
	}})
}

func TestOneAddonsTroubleStaysWithIt(t *testing.T) {
	both := func(w *world) {
		edition("app", "2")(w)
		edition("web", "2")(w)
	}
	twoSteps := addon{name: "app", main: app.main, extra: "ConfigMap default/extra", prune: true}
	tell(t, []story{{
		name: "a slow template", running: []addon{app, web}, then: do(patient, suffer(trouble{slowTemplates: "app"}), both),
		ends: map[string]string{"app": "Waiting Progressing 1", "web": "Ready Ready 2"},
	}, {
		name: "a slow template, and a cluster that has changed", running: []addon{network},
		then: do(suffer(trouble{slowTemplates: cni}), becomes(shape{otherCIDR: true})),
		ends: map[string]string{cni: "Waiting Progressing 1"},
	}, {
		name: "a slow template with nothing new holds no other add-on's change", running: []addon{{name: "app", main: app.main + ", ConfigMap default/old"}, web},
		then: do(suffer(trouble{slowTemplates: "web"}), give(addon{name: "app", main: app.main, edition: "2"})),
		ends: map[string]string{"app": "Ready Ready 2", "web": "Ready Ready 1"}, deletes: []string{"ConfigMap default/old"},
	}, {
		name: "nor its rollback", running: []addon{app, web},
		then: do(suffer(trouble{slowTemplates: "web"}), give(addon{name: "app", main: app.main + ", ConfigMap default/new", edition: broken})),
		ends: map[string]string{"app": "Blocked RolloutHalted 1", "web": "Ready Ready 1"}, deletes: []string{"ConfigMap default/new"},
	}, {
		name: "a step that failed is let go first, also if it is pruned", running: []addon{web},
		then: func(t *testing.T, w *world) {
			do(give(addon{name: "app", main: "ConfigMap default/app", extra: "Deployment default/app, ConfigMap shared/one", once: true}),
				give(addon{name: "app", main: "Deployment default/app, Namespace shared", edition: "2", prune: true, once: true}))(t, w)
			if content := w.objects[ref(app.main)].content; !strings.Contains(content, "edition-2") {
				t.Errorf("the failed step has overwritten it: %s", content)
			}
		},
		ends: map[string]string{"app": "Ready Ready", "web": "Ready Ready 1"}, deletes: []string{"ConfigMap default/app"},
	}, {
		name: "a step that failed is let go before its object moves", running: []addon{web},
		then: do(give(addon{name: "app", main: "ConfigMap default/app", extra: "Deployment default/app, ConfigMap shared/one"}), func(w *world) {
			w.give(addon{name: "app", main: "Deployment default/app, Namespace shared", edition: "2"})
			w.round()
			if w.objects[ref("Namespace shared")] != nil && w.helm[types.NamespacedName{Namespace: "default", Name: "app-extra"}] != nil {
				w.violate("the change went in beside the step that it replaces")
			}
		}),
		ends: map[string]string{"app": "Ready Ready 2", "web": "Ready Ready 1"}, deletes: []string{"ConfigMap default/app"},
	}, {
		name: "someone takes the name of what a rescue has deleted", running: []addon{network},
		then: do(suffer(trouble{noChart: cni}), halting, edition(cni, broken), edit(cni, func(a *addon) { a.main, a.edition, a.prune = "DaemonSet default/node", "2", true }),
			create("Deployment default/typha"), writesNothing, suffer(trouble{})),
		ends: map[string]string{cni: "Ready Ready 2"}, deletes: []string{"Deployment default/typha"},
	}, {
		name: "a slow render", running: []addon{app, web}, then: do(patient, suffer(trouble{slowRender: "app"}), both),
		ends: map[string]string{"app": "Waiting Progressing 1", "web": "Ready Ready 2"},
	}, {
		name: "a refused write", running: []addon{app, web}, then: do(patient, suffer(trouble{refused: "app"}), both),
		ends: map[string]string{"app": "Blocked RolloutHalted 1", "web": "Ready Ready 2"}, says: "denied",
	}, {
		name: "a change that never reached Fleet is rolled back", running: []addon{twoSteps},
		then: do(suffer(trouble{refused: "app"}), edit("app", func(a *addon) { a.extra, a.edition = "", "2" }), suffer(trouble{})),
		ends: map[string]string{"app": "Blocked RolloutHalted 1"}, says: "rolled back",
	}, {
		name: "an object moves to an add-on whose templates are slow", running: []addon{app, web},
		then: do(patient, suffer(trouble{slowTemplates: "web"}), give(addon{name: "web", main: web.main + ", " + app.main}), drop("app"), suffer(trouble{})),
		ends: map[string]string{"web": "Ready Ready 1"},
	}, {
		name: "two add-ons render one object", running: []addon{app}, then: do(give(addon{name: "web", main: web.main + ", " + app.main})),
		ends: map[string]string{"app": "Ready Ready 1", "web": "Blocked Conflict"}, says: "web and app both render Deployment default/app",
	}, {
		name: "an object moves to another add-on", running: []addon{app, web},
		then: do(patient, func(w *world) {
			w.drop("app")
			w.give(addon{name: "web", main: web.main + ", " + app.main})
		}),
		ends: map[string]string{"web": "Ready Ready 1"},
	}})
}
