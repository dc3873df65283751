package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const minorFact = "Facts.KubernetesMinor"

// decide plans one entry of a set that selects the cluster.
func (p *Planner) decide(ctx context.Context, in Input, set Set, entry v1alpha1.Entry) Decision {
	in.adopt = entry.Adopt
	own, problem := applyOverrides(entry, in.View.Cluster)
	if recorded := in.Recorded.Addon(entry.Name); problem != nil && recorded != nil {
		own.paused = own.paused || recorded.Paused // a mistake in one override must not end a pause that another gives
	}
	work := func(ctx context.Context) Decision {
		return p.choose(ctx, in, set, entry, cmp.Or(problem, set.Entries[entry.Name].Problem, secretOutOfReach(in, set, entry.Name)))
	}
	var d Decision
	if done := false; in.Await == nil {
		d = work(ctx)
	} else if d, done = in.Await(set, entry.Name, work); !done {
		d = Decision{Action: Error, Problem: *pending, Revision: set.Entries[entry.Name].Revision}
		d.Unchanged = p.unchanged(ctx, in, entry, d.Revision)
	}
	d.Name, d.Set, d.Controls = entry.Name, set.Key(), entry.Controls
	d.Controls.Paused = own.paused || set.Spec.Paused
	d.Warnings = slices.Concat(d.Warnings, in.orderWarnings(d), set.Entries[entry.Name].Warnings)
	return d
}

// unchanged reports whether a revision leads to the recorded target. It runs no template, and reads no source.
func (p *Planner) unchanged(ctx context.Context, in Input, entry v1alpha1.Entry, rev *revision.Revision) bool {
	recorded := in.Recorded.Addon(entry.Name)
	switch {
	case recorded == nil || recorded.Removal != "":
		return false
	case installedOnce(entry, recorded):
		return true
	case rev == nil || revision.Base(rev.Name) != revision.Base(recorded.Revision):
		return false
	}
	d := Decision{Action: Deliver, Revision: rev, Controls: entry.Controls}
	used, err := p.readsOf(rev)
	return err == nil && p.aim(ctx, in.keeping(cmp.Or(in.Running[entry.Name], rev)), used, recorded, &d) == nil && changedPodCIDRs(d, recorded) == nil &&
		revision.TargetID(d.Target) == revision.TargetID(recorded.Target)
}

func installedOnce(entry v1alpha1.Entry, recorded *v1alpha1.Assignment) bool {
	return entry.SyncPolicy == v1alpha1.SyncOnce && recorded != nil && recorded.Installed
}

// choose finds the entry's targets. It runs tenants' templates, so it can be slow.
func (p *Planner) choose(ctx context.Context, in Input, set Set, entry v1alpha1.Entry, problem *Problem) Decision {
	recorded := in.Recorded.Addon(entry.Name)
	var rev *revision.Revision
	if problem == nil {
		rev = set.Entries[entry.Name].Revision
	}
	recovered := p.recovered(ctx, in, recorded, rev)
	if recovered != nil {
		recorded = recorded.DeepCopy()
		recorded.Target = *recovered
	}
	var d Decision
	if problem != nil {
		d.Fail(problem)
	} else {
		d = p.against(ctx, in, rev, recorded)
	}
	d.Name, d.Controls, d.Recovered = entry.Name, entry.Controls, recovered
	d.SkippedOn = p.skippedAhead(ctx, in, rev)
	once := installedOnce(entry, recorded)
	if problem := changedPodCIDRs(d, recorded); problem != nil && !once {
		d.Fail(problem)
		return d
	}
	switch {
	case d.Action == Skip:
	case recorded == nil || !recorded.Installed:
		d.Now = p.firstInstall(ctx, in, set, &d, recorded)
	case once:
		d.Action, d.Problem, d.Target, d.Revision = Deliver, Problem{}, recorded.Target, runningRevision(in, *recorded, d)
		d.Toward = ""
	default:
		d.Now = p.withKubernetes(ctx, in, *recorded, d)
	}
	return d
}

// recovered returns the target with the recorded hash, if the cluster's inputs still lead to it.
func (p *Planner) recovered(ctx context.Context, in Input, recorded *v1alpha1.Assignment, wanted *revision.Revision) *v1alpha1.Target {
	if recorded == nil || recorded.Hash == "" {
		return nil
	}
	in.View.Upgrade.To = "" // what runs may have yet to move ahead
	for _, rev := range []*revision.Revision{in.Running[recorded.Name], wanted} {
		if rev == nil {
			continue
		}
		in := in
		if rev == in.Running[recorded.Name] {
			in = in.keeping(rev)
		}
		for _, guess := range withAdoptions(guesses(*recorded)) {
			if d := p.against(ctx, in, rev, &guess); d.Action == Deliver && revision.TargetID(d.Target) == recorded.Hash {
				return &d.Target
			}
		}
	}
	return nil
}

// changedPodCIDRs guards a running network: a CNI deletes the pool that it no longer sees.
func changedPodCIDRs(d Decision, recorded *v1alpha1.Assignment) *Problem {
	const next = "change them back, or set prune: true on the entry"
	switch {
	case d.Action != Deliver || d.Controls.Prune || recorded == nil || len(recorded.Releases) == 0:
	case recorded.Hash != "" && d.Revision.Addon.Role == v1alpha1.RoleCNI:
		return Problemf(v1alpha1.ReasonConsentNeeded, "its record was lost, and it runs with other inputs than the cluster has now; if those are the pod CIDRs, %v can cut off running pods",
			d.Target.PodCIDRs).Then(next)
	case len(recorded.PodCIDRs) > 0 && !slices.Equal(recorded.PodCIDRs, d.Target.PodCIDRs):
		return Problemf(v1alpha1.ReasonConsentNeeded, "the pod CIDRs changed from %v to %v, which can cut off running pods", recorded.PodCIDRs, d.Target.PodCIDRs).Then(next)
	}
	return nil
}

// inReach reports whether a cluster may have a revision's Secrets. Anyone can name a class, so another namespace must be selected.
func inReach(in Input, set Set, rev *revision.Revision) bool {
	return len(rev.SecretData()) == 0 || set.Namespace == in.View.Cluster.Namespace || set.Spec.Clusters.NamespaceSelector != nil
}

// secretOutOfReach is about a Bundle's values. A commit can make them secret, and that must not hold the set's other add-ons.
func secretOutOfReach(in Input, set Set, addon string) *Problem {
	if rev := set.Entries[addon].Revision; rev == nil || inReach(in, set, rev) {
		return nil
	}
	return Problemf(v1alpha1.ReasonInvalidEntry, "Fleet keeps its Bundle's values in a Secret, so AddonSet %s gives it to namespace %s only through spec.clusters.namespaceSelector",
		set.Key(), in.View.Cluster.Namespace).Then("add one")
}

// firstInstall never waits for a rollout, and never takes a revision that a rollout has yet to prove.
func (p *Planner) firstInstall(ctx context.Context, in Input, set Set, wanted *Decision, recorded *v1alpha1.Assignment) *v1alpha1.Target {
	lastGood := set.Entries[wanted.Name].LastGood
	if lastGood != nil && inReach(in, set, lastGood) {
		if d := p.against(ctx, in, lastGood, recorded); d.Action == Deliver {
			wanted.Copies = append(wanted.Copies, d.Copies...)
			return &d.Target
		}
	}
	if wanted.Action != Deliver {
		return nil
	}
	return wanted.Target.DeepCopy()
}

// attempt plans an add-on from one revision, with the cluster's data as it is.
func (p *Planner) attempt(ctx context.Context, in Input, rev *revision.Revision, recorded *v1alpha1.Assignment) Decision {
	d := Decision{Action: Deliver, Revision: rev}
	used, err := p.readsOf(rev)
	if err != nil {
		d.Fail(Problemf(v1alpha1.ReasonTemplateFailed, "%s", render.Redact(rev, err.Error())))
		return d
	}
	d.Warnings = unsure(in.View, slices.Concat(used.skip, used.render))
	reason, problem := p.skipReason(ctx, in, rev, used)
	switch {
	case problem != nil:
	case reason != "":
		d.Action, d.Problem = Skip, Problem{Reason: v1alpha1.ReasonSkipped, Message: reason}
	default:
		if problem = p.aim(ctx, in, used, recorded, &d); problem == nil {
			problem = p.evaluate(ctx, in, used, &d)
		}
	}
	if problem != nil {
		d.Fail(problem)
	}
	return d
}

func (p *Planner) skipReason(ctx context.Context, in Input, rev *revision.Revision, used reads) (string, *Problem) {
	if rev.Addon.Skip == "" {
		return "", nil
	}
	inputs, problem := project(forTemplate(in.View, rev.Addon.Skip), used.skip)
	if problem != nil {
		return "", problem
	}
	reason, err := p.text(ctx, rev.Addon.Skip, rev, v1alpha1.Target{Inputs: inputs}, nil, "")
	if err != nil {
		return "", Problemf(v1alpha1.ReasonTemplateFailed, "the Addon's skip: %v", err)
	}
	return words.Line(reason), nil
}

// aim fills in the decision's target.
func (p *Planner) aim(ctx context.Context, in Input, used reads, recorded *v1alpha1.Assignment, d *Decision) *Problem {
	rev, facts := d.Revision, in.View.Facts
	own, problem := applyOverrides(rev.Entry, in.View.Cluster)
	if problem != nil {
		return problem
	}
	d.Target = v1alpha1.Target{Revision: rev.Name, RevisionNamespace: rev.Namespace, Pinned: own.version != "", Overrides: own.values, Patches: own.patches}
	d.Target.ValuesFrom = rev.Pinned(own.valuesFrom)
	var running v1alpha1.Target
	if recorded != nil {
		running = recorded.Target
	}

	minor := facts.KubernetesMinor
	if why, unknown := in.View.Unknown[minorFact]; unknown || minor == "" {
		if !d.Target.Pinned && dependsOnMinor(rev.Addon.Versions) {
			return Problemf(v1alpha1.ReasonFactUnknown, "the cluster's Kubernetes version is not known, so no version can be chosen: %s", cmp.Or(why, "pin one"))
		}
		minor = running.Kubernetes
	}
	chosen, problem := in.chooseInOrder(rev, own.version, running, stepsFrom(recorded), minor)
	if problem != nil {
		return problem
	}
	if rev.HasCharts() || dependsOnMinor(rev.Addon.Versions) {
		d.Target.Kubernetes = chosen.minor
	}
	d.Target.Version, d.Toward = chosen.version, chosen.toward
	if d.Target.Pinned {
		d.Target.Toward = chosen.toward
	}
	if chosen.warning != "" {
		d.Warnings = append(d.Warnings, chosen.warning)
	}
	if rev.Addon.Role == v1alpha1.RoleCNI {
		if why, unknown := in.View.Unknown["Facts.PodCIDRs"]; unknown {
			return Problemf(v1alpha1.ReasonFactUnknown, ".Facts.PodCIDRs is not known: %s", why)
		}
		d.Target.PodCIDRs = append([]string(nil), facts.PodCIDRs...)
	}
	if d.Target.SystemNamespace, problem = standIn(in.View, rev, running); problem != nil {
		return problem
	}
	if problem = p.readOwn(ctx, in, d); problem != nil {
		return problem
	}
	if used, problem = p.withOwnReads(used, d); problem != nil {
		return problem
	}
	d.Target.Inputs, problem = project(in.withHistory(steady(in.View, rev, used, recorded), used, recorded, d.Target), used.render)
	return problem
}

// evaluate runs the values and the warnings, so that their faults show before anything is recorded.
func (p *Planner) evaluate(ctx context.Context, in Input, used reads, d *Decision) *Problem {
	rev := d.Revision
	values, err := p.renderer.Values(ctx, rev, d.Target)
	if err != nil {
		return Problemf(v1alpha1.ReasonTemplateFailed, "%s", render.Redact(rev, err.Error()))
	}
	if rev.Addon.Warn == "" {
		return nil
	}
	inputs, problem := project(forTemplate(in.View, rev.Addon.Warn), used.warn)
	if problem != nil {
		return nil // a warning that cannot be worked out must not hold the add-on
	}
	text, err := p.text(ctx, rev.Addon.Warn, rev, v1alpha1.Target{Inputs: inputs, Version: d.Target.Version}, values.Public, revision.TargetID(d.Target))
	if err != nil {
		text = fmt.Sprintf("the Addon's warn: %v", err)
	}
	for line := range strings.Lines(text) {
		if line = words.Line(line); line != "" && len(d.Warnings) < 16 && !slices.Contains(d.Warnings, line) {
			d.Warnings = append(d.Warnings, line)
		}
	}
	return nil
}

// text runs a template. valuesID stands for the values in the cache's key, so that a repeated plan encodes nothing.
func (p *Planner) text(ctx context.Context, template string, rev *revision.Revision, target v1alpha1.Target, values map[string]any, valuesID string) (string, error) {
	return p.texts.Get(digest.Of(32, template, target.Inputs, target.Version, rev.ImageRegistry, valuesID), func() (string, error) {
		data, err := render.TemplateData(rev, target, values)
		if err != nil {
			return "", err
		}
		return p.engine.Text(ctx, "", template, data)
	})
}

// withKubernetes moves a running add-on to the cluster's new minor, or ahead of it, and changes nothing else,
// so that an upgrade of Kubernetes neither waits for a rollout nor slips a queued change through.
func (p *Planner) withKubernetes(ctx context.Context, in Input, recorded v1alpha1.Assignment, wanted Decision) *v1alpha1.Target {
	minor, rev := in.View.Facts.KubernetesMinor, runningRevision(in, recorded, wanted)
	if _, unknown := in.View.Unknown[minorFact]; unknown || minor == "" || rev == nil {
		return nil
	}
	moved := *recorded.Target.DeepCopy()
	moved.Inputs = withMinor(moved.Inputs, minor)
	if moved.Kubernetes != "" && (moved.Kubernetes != minor || in.View.Upgrade.To != "" && GoesFirst(rev.Addon)) {
		pin := ""
		if moved.Pinned {
			pin = moved.Version
		}
		from := stepsFrom(&recorded)
		if !begun(&recorded) {
			from = cmp.Or(recorded.StepsFrom, from) // a rollback to before the upgrade has not reached the cluster, and need not take the version down
		}
		chosen, problem := in.chooseInOrder(rev, pin, moved, from, minor)
		if problem != nil {
			return nil
		}
		moved.Kubernetes, moved.Version = chosen.minor, chosen.version
	}
	if revision.TargetID(moved) == revision.TargetID(recorded.Target) {
		return nil
	}
	if _, err := p.renderer.Values(ctx, rev, moved); err != nil {
		return nil
	}
	return &moved
}

// runningRevision is the revision that a cluster runs, or nil if that is not at hand.
func runningRevision(in Input, recorded v1alpha1.Assignment, wanted Decision) *revision.Revision {
	if wanted.Revision != nil && wanted.Revision.Serves(recorded.Target) && wanted.Revision.OwnName() == recorded.Sources {
		return wanted.Revision
	}
	return in.Running[recorded.Name]
}

// withMinor replaces the minor in recorded inputs, if they hold one.
func withMinor(inputs, minor string) string {
	var data map[string]any
	if !strings.Contains(inputs, `"KubernetesMinor"`) || utiljson.Unmarshal([]byte(inputs), &data) != nil {
		return inputs
	}
	facts, _ := data["Facts"].(map[string]any)
	if _, recorded := facts["KubernetesMinor"]; !recorded {
		return inputs
	}
	facts["KubernetesMinor"] = minor
	encoded, _ := json.Marshal(data) // it was decoded from JSON
	return string(encoded)
}
