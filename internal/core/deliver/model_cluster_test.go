package deliver_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// This file models the workload cluster, with Helm and Fleet's agent on it. TestAccidents in e2e/rollout checks the model's rules against the real ones.

// object is one object on the cluster.
type object struct {
	annotations map[string]string
	content     string
	// addon and step last wrote it.
	addon, step string
	// foreign is someone else's. crashed has stopped working since it was written.
	foreign, crashed bool
	// consent says that the user has agreed to its deletion, and proven that a revision with it has passed its rollout.
	consent, proven bool
}

func (o *object) works() bool { return o != nil && !o.crashed && !strings.Contains(o.content, broken) }

// helmRelease is Helm's history of a release.
type helmRelease struct {
	bundle string
	keep   bool
	// deployed are the objects of the last revision that worked, and latest those of the last that was tried.
	deployed, latest []inventory.Ref
}

// bundle is one Fleet object.
type bundle struct {
	deliver.Delivered
	content render.Release
	keep    bool
}

func (b *bundle) has(r inventory.Ref) bool {
	return slices.ContainsFunc(b.content.Objects, func(o render.Object) bool { return o.Ref == r })
}

// stepMark stands for the annotations that the agent gives to what it applies.
const stepMark = "applied-by"

var clusterKey = types.NamespacedName{Namespace: "default", Name: "c"}

// layout with shares has another Fleet object for each target.
type layout struct{ shares bool }

func (l layout) Carrier(put deliver.Put) inventory.Ref {
	name := fleet.ObjectName(clusterKey, put.Revision.Entry.Name, put.Release.Step)
	if l.shares {
		name += "-" + revision.TargetID(put.Target)
	}
	return inventory.Ref{Kind: "Bundle", Name: name}
}

func (layout) Marked(annotations map[string]string, addon, step string) bool {
	mark := annotations[stepMark]
	return len(mark) == len(addon)+len(step)+1 && strings.HasPrefix(mark, addon) && strings.HasSuffix(mark, step)
}

// ref reads such as "ConfigMap default/a".
func ref(name string) inventory.Ref {
	if strings.HasPrefix(name, "Deployment") || strings.HasPrefix(name, "DaemonSet") {
		return inventory.Parse("apps/v1 " + name)
	}
	if strings.HasPrefix(name, "Widget") {
		return inventory.Parse("example.com/v1 " + name)
	}
	return inventory.Parse("v1 " + name)
}

func (w *world) hasNamespaceOf(r inventory.Ref) bool {
	return r.Namespace == "" || r.Namespace == "default" || w.objects[ref("Namespace "+r.Namespace)] != nil
}

// write creates or overwrites an object, as Helm does with takeOwnership. It fails where the Namespace is missing.
func (w *world) write(wanted render.Object, addon, step string) bool {
	if !w.hasNamespaceOf(wanted.Ref) {
		return false
	}
	o := w.objects[wanted.Ref]
	if o == nil {
		o = &object{annotations: map[string]string{}}
		w.objects[wanted.Ref] = o
	}
	if o.content != string(wanted.JSON) {
		o.content, o.crashed = string(wanted.JSON), false
		w.note(change{what: "write", object: wanted.Ref})
	}
	o.addon, o.step, o.annotations[stepMark] = addon, step, addon+"/"+step
	return true
}

// remove deletes an object, and with a Namespace all that is in it.
func (w *world) remove(r inventory.Ref) {
	o := w.objects[r]
	if o == nil {
		return
	}
	w.checkDeletion(r, o)
	delete(w.objects, r)
	w.note(change{what: "delete", object: r})
	for inside := range w.objects {
		if r.IsNamespace() && inside.Namespace == r.Name {
			w.remove(inside)
		}
	}
}

func namespacesFirst(objects []render.Object) []render.Object {
	return slices.Concat(only(objects, func(o render.Object) bool { return o.IsNamespace() }), only(objects, func(o render.Object) bool { return !o.IsNamespace() }))
}

// upgrade is helm upgrade --install. Only one that works prunes, and it spares what is annotated on the cluster.
func (w *world) upgrade(b *bundle) bool {
	key := types.NamespacedName{Namespace: b.Namespace, Name: b.Name}
	history := w.helm[key]
	if history == nil {
		history = &helmRelease{}
		w.helm[key] = history
	}
	from, worked := history.deployed, true
	if from == nil {
		from = history.latest
	}
	history.bundle, history.keep, history.latest = b.Object.Name, b.keep, []inventory.Ref{}
	for _, wanted := range namespacesFirst(b.content.Objects) {
		history.latest, worked = append(history.latest, wanted.Ref), w.write(wanted, b.Addon, b.Step) && worked
	}
	if !worked {
		return false
	}
	for _, old := range from {
		if o := w.objects[old]; o != nil && !slices.Contains(history.latest, old) && o.annotations[inventory.PolicyAnnotation] != inventory.Keep {
			w.remove(old)
		}
	}
	history.deployed = history.latest
	return true
}

// agent applies what Fleet has, reports on it, and uninstalls the releases that Fleet no longer has.
func (w *world) agent() {
	if w.fleetDown {
		return
	}
	count := len(w.bundles)
	w.bundles = slices.DeleteFunc(w.bundles, func(b *bundle) bool { return b.Going })
	w.busy = w.busy || count != len(w.bundles)
	if w.agentDown {
		return
	}
	if w.agentSeen = w.now; w.hold != deliver.NoHold {
		return
	}
	for _, b := range w.bundles {
		before := b.Report
		mended := !slices.ContainsFunc(b.content.Objects, func(o render.Object) bool { return !w.hasNamespaceOf(o.Ref) })
		if !b.Applied && b.Addon == w.noChart {
			b.Report = deliver.Report{Fault: deliver.AgentLacksChart, Message: "no route"}
		} else if !b.Applied && !b.Paused && (b.Fault != deliver.NotApplied || mended) {
			if b.Report = (deliver.Report{Applied: w.upgrade(b)}); !b.Applied {
				b.Fault, b.Message = deliver.NotApplied, "a namespace is not found"
			}
		}
		w.repair(b)
		b.Ready = b.Applied && !slices.ContainsFunc(b.content.Objects, func(o render.Object) bool { return !w.objects[o.Ref].works() })
		w.busy = w.busy || b.Applied != before.Applied || b.Ready != before.Ready || b.Fault != before.Fault
	}
	for key, history := range w.helm {
		if !history.keep && w.bundle(history.bundle) == nil {
			for _, r := range history.latest { // an uninstall does not read the annotations on the cluster
				w.remove(r)
			}
			delete(w.helm, key)
		}
	}
}

// repair puts back the content that an object's earlier release has overwritten.
func (w *world) repair(b *bundle) {
	for _, wanted := range b.content.Objects {
		contested := func(other *bundle) bool { return other != b && other.has(wanted.Ref) }
		if o := w.objects[wanted.Ref]; o != nil && o.content != string(wanted.JSON) && b.Applied && !b.Once && !b.Paused && !slices.ContainsFunc(w.bundles, contested) {
			w.write(wanted, b.Addon, b.Step)
		}
	}
}

func (w *world) bundle(name string) *bundle {
	if i := slices.IndexFunc(w.bundles, func(b *bundle) bool { return b.Object.Name == name }); i >= 0 {
		return w.bundles[i]
	}
	return nil
}

// carryOut does one of a Decision's writes.
func (w *world) carryOut(addon string, write deliver.Write) {
	annotate := func(refs []inventory.Ref, annotations map[string]string) {
		for _, r := range refs {
			if o := w.objects[r]; o != nil {
				maps.Copy(o.annotations, annotations)
			}
		}
	}
	switch write := write.(type) {
	case deliver.Save:
		w.save(write.Record)
	case deliver.Put:
		w.put(addon, write)
	case deliver.Ask:
		w.ask(write)
	case deliver.Install:
		w.install(addon, write)
	case deliver.Annotate:
		annotate(write.Objects, write.Annotations)
	case deliver.Delete:
		for _, r := range write.Objects {
			w.remove(r)
		}
	case deliver.Forget:
		delete(w.helm, types.NamespacedName{Namespace: write.Release.Namespace, Name: write.Release.Name})
	case deliver.Rewrite:
		if o := w.objects[write.Object.Ref]; o != nil {
			w.write(write.Object, o.addon, o.step)
		}
	case deliver.Label:
		w.note(change{what: fmt.Sprint("label ", write.Labels), object: ref("Namespace " + write.Namespace)})
	case deliver.DropValues, deliver.Mark:
	default:
		panic(fmt.Sprintf("the model has no %T", write))
	}
}

func (w *world) put(addon string, put deliver.Put) {
	carrier := w.layout.Carrier(put)
	b := w.bundle(carrier.Name)
	if b == nil {
		b = &bundle{}
		w.bundles = append(w.bundles, b)
	}
	b.content, b.keep, b.Delivered = put.Release, true, deliver.Delivered{
		Addon: addon, Step: put.Release.Step, Object: carrier, Name: put.Release.Name, Namespace: put.Release.Namespace,
		Target: revision.TargetID(put.Target), Revision: put.Target.Revision, Version: put.Target.Version, Once: put.Once, Paused: b.Paused,
		NamespaceMetadata: put.Revision.NamespaceMetadata(), Redeployed: put.Redeploy, Shared: w.layout.shares,
	}
	w.note(change{what: "put", object: carrier})
}

func (w *world) ask(ask deliver.Ask) {
	b := w.bundle(ask.Release.Object.Name)
	if b == nil || b.Going {
		return
	}
	switch b.Paused = ask.Verb == deliver.Pause; ask.Verb {
	case deliver.Withdraw:
		b.Going = true
	case deliver.Keep:
		b.keep, b.Target, b.Report = true, deliver.Kept, deliver.Report{}
	case deliver.Unkeep:
		b.keep, b.Target, b.Report = false, deliver.Unkept, deliver.Report{}
	case deliver.Repair:
		b.Report = deliver.Report{}
	case deliver.Pause, deliver.Resume, deliver.Nudge:
	}
	w.note(change{what: string(ask.Verb), object: b.Object})
}

// install creates objects without Fleet, and changes only the add-on's own.
func (w *world) install(addon string, install deliver.Install) {
	for _, namespaces := range []bool{true, false} {
		for _, release := range install.Releases {
			for _, wanted := range only(release.Objects, func(o render.Object) bool { return o.IsNamespace() == namespaces }) {
				o := w.objects[wanted.Ref]
				own := o == nil || o.annotations[inventory.OwnerAnnotation] == addon || install.Delivered != nil && o.addon == addon
				if own && w.write(wanted, addon, release.Step) {
					w.objects[wanted.Ref].annotations[inventory.OwnerAnnotation] = addon
				}
			}
		}
	}
}

// read answers a Decision's questions about the cluster.
func (w *world) read(into *deliver.Workload, needs deliver.Needs) {
	for _, r := range slices.Concat(needs.Objects...) {
		var live *unstructured.Unstructured
		if o := w.objects[r]; o != nil {
			live = &unstructured.Unstructured{}
			live.SetAPIVersion(r.APIVersion)
			live.SetKind(r.Kind)
			live.SetName(r.Name)
			live.SetNamespace(r.Namespace)
			live.SetAnnotations(o.annotations)
		}
		into.Objects = deliver.Answered(into.Objects, r, live, nil)
	}
	for _, key := range needs.Helm {
		var refs []inventory.Ref
		if history := w.helm[key]; history != nil {
			refs = slices.Concat(history.latest, history.deployed)
		}
		into.Helm = deliver.Answered(into.Helm, key, refs, nil)
	}
	for _, namespace := range needs.Contents {
		contents := []metav1.PartialObjectMetadata{{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: metav1.ObjectMeta{Name: "default"}}}
		for r := range w.objects {
			if r.Namespace == namespace {
				contents = append(contents, metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: r.APIVersion, Kind: r.Kind}, ObjectMeta: metav1.ObjectMeta{Name: r.Name}})
			}
		}
		into.Contents = deliver.Answered(into.Contents, namespace, contents, nil)
	}
	for _, check := range needs.Health {
		var verdicts []health.Verdict
		for _, c := range check.Checks {
			if o := w.objects[inventory.RefTo(c.ObjectReference)]; !o.works() {
				verdicts = append(verdicts, health.Verdict{Fault: "it has no ready pods", Failed: o != nil && c.FailedWhen != ""})
			}
		}
		into.Health[check.Addon] = deliver.Health{Target: check.Target, At: w.now, Verdict: health.Worst(verdicts)}
	}
}

func only[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}
