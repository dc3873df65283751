package clusteraddons

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// act carries out a Decision's writes in order. It stops at one that is refused, and notes that in the Snapshot.
func (p *pass) act(ctx context.Context, decision deliver.Decision) (refused bool, err error) {
	earlier := p.done
	for _, addon := range decision.Addons {
		for _, write := range addon.Writes {
			if slices.ContainsFunc(earlier, func(done deliver.Write) bool { return reflect.DeepEqual(done, write) }) {
				continue
			}
			problem, err := p.write(ctx, addon.Name, write)
			if err != nil {
				return false, err
			}
			if problem != nil {
				p.snapshot.Refused[deliver.AttemptOf(addon.Name, write)] = problem
				return true, nil
			}
			if _, isSave := write.(deliver.Save); !isSave { // the record may go back and forth
				p.done = append(p.done, write)
			}
		}
	}
	return p.setHook(ctx, decision.Hook)
}

// write returns a problem if the fault is the add-on's or its cluster's, and an error if it is the manager's.
func (p *pass) write(ctx context.Context, addon string, write deliver.Write) (*plan.Problem, error) {
	marks := func(step string) workload.Marks {
		labels, annotations := p.site.Marks(addon, step)
		return workload.Marks{Labels: labels, Annotations: annotations}
	}
	var err error
	switch w := write.(type) {
	case deliver.Save:
		return nil, p.save(ctx, w.Record)
	case deliver.Ask:
		return nil, p.site.Ask(ctx, w)
	case deliver.Put:
		return p.put(ctx, addon, w)
	case deliver.Install:
		direct := workload.Direct{Addon: addon, Target: w.Target, Marks: marks}
		if w.Delivered != nil {
			direct.Delivered = func(object *unstructured.Unstructured) bool {
				return slices.ContainsFunc(w.Delivered, func(step string) bool { return p.site.Marked(object.GetAnnotations(), addon, step) })
			}
		}
		if direct.Releases, err = p.settleGenerated(ctx, addon, w); err == nil {
			err = p.workload.Install(ctx, direct)
		}
	case deliver.Annotate:
		err = p.workload.Mark(ctx, w.Objects, workload.Marks{Annotations: w.Annotations})
	case deliver.Label:
		err = p.workload.Label(ctx, addon, w.Namespace, workload.Marks{Labels: w.Labels, Annotations: w.Annotations})
	case deliver.Mark:
		err = p.workload.Mark(ctx, w.Objects, marks(w.Step))
	case deliver.Unmark:
		err = p.workload.Unmark(ctx, w.Objects)
	case deliver.Rewrite:
		err = p.workload.Replace(ctx, w.Object)
	case deliver.UpgradeCRDs:
		err = p.workload.UpgradeCRDs(ctx, w.Objects)
	case deliver.Delete:
		err = p.workload.Delete(ctx, w.Objects)
	case deliver.Forget:
		err = p.workload.Forget(ctx, w.Release, w.Interrupted)
	case deliver.DropValues:
		namespace, problem := plan.SystemNamespace(p.snapshot.View)
		if problem != nil {
			return problem, nil
		}
		err = p.workload.DropValues(ctx, namespace, p.site.ValuesOwner(w.Addon, w.Step), w.Keep)
	default:
		return nil, fmt.Errorf("fitout has no way to carry out a %T; report this as a bug", write)
	}
	return p.onWorkload(err), nil
}

// put applies one step's Fleet object, after the values that it reads on the cluster.
func (p *pass) put(ctx context.Context, addon string, put deliver.Put) (*plan.Problem, error) {
	built, err := p.site.Build(put)
	if err != nil {
		return deliver.RenderProblem(err), nil
	}
	if built.Values != nil {
		if p.workload == nil {
			return p.snapshot.Workload.Problem, nil
		}
		if _, problem := plan.SystemNamespace(p.snapshot.View); problem != nil {
			return problem, nil
		}
		owner := p.site.ValuesOwner(addon, put.Release.Step)
		err := p.workload.PutValues(ctx, put.ValuesNamespace, owner, built.Secret, built.Key, built.Values)
		if err == nil && built.Patched != nil {
			err = p.workload.PutValues(ctx, put.ValuesNamespace, owner, built.Secret+fleet.PatchedSuffix, fleet.DocumentsKey, built.Patched)
		}
		if err != nil {
			return p.onWorkload(err), nil
		}
	}
	if err = p.site.Hand(ctx, built); fleet.IsRefusal(err) {
		return plan.Problemf(v1alpha1.ReasonWriteFailed, "%v", err).Then("check that Fleet is installed and serves that kind"), nil
	}
	return nil, err
}

// onWorkload turns an error of the workload cluster into a problem, and notes when the whole cluster is out of reach.
func (p *pass) onWorkload(err error) *plan.Problem {
	var unreachable workload.UnreachableError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &unreachable):
		p.workload = nil
		p.snapshot.Workload.Problem = plan.Problemf(v1alpha1.ReasonUnreachable, "%v", unreachable).Then("check the control plane and the route to it")
		return p.snapshot.Workload.Problem
	}
	return deliver.OnWorkload(err)
}

func (p *pass) dropStrays(ctx context.Context, decision deliver.Decision) error {
	return errors.Join(seq.Map(decision.Strays, func(ask deliver.Ask) error { return p.site.Ask(ctx, ask) })...)
}
