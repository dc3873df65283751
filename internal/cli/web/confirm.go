package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// mostTouched is how many clusters a confirmation names.
const mostTouched = 200

// action is one of "fitout rollout"'s, for one add-on.
type action struct {
	Verb, Set string
	steer.Addon
	steer.Approval
	// Title and Effect say what it does, and Command does the same.
	Title, Effect, Command string
	// Touched are the clusters that it is about. Named are the first of them.
	Touched, Named []string
	// Answer is what a dry run says, and Err why that fails.
	Answer []string
	Err    error
	// Seen stands for what is being confirmed. Overtaken says that this changed before the user did confirm.
	Seen      string
	Overtaken bool

	run func(steer.Set, context.Context) ([]string, error)
}

// actionOf returns nil for a verb that there is not.
func actionOf(r *http.Request, now *state, set *v1alpha1.AddonSet, addon steer.Addon) *action {
	a := &action{Verb: r.PathValue("verb"), Set: keyOf(set), Addon: addon, Touched: addon.Behind()}
	a.Command = fmt.Sprintf("fitout rollout %s %s --addon %s", a.Verb, a.Set, addon.Name)
	switch a.Verb {
	case "approve":
		waiting := cmp.Or(addon.Waiting, &v1alpha1.RolloutWait{})
		a.Approval = steer.Approval{Wave: r.FormValue("wave"), Revision: cmp.Or(waiting.Revision, addon.Revision), Now: r.FormValue("now") != ""}
		a.Title, a.Effect = "Approve wave "+a.Wave, "These clusters take the change, at the rollout's pace. A later revision needs its own approval."
		if a.Now {
			a.Title, a.Effect = "Start wave "+a.Wave+" outside its window", "These clusters take the change now, at the rollout's pace."
		}
		policy, waveOf := rollout.PolicyOf(set.Spec.Rollout, nil), now.waves(set)
		a.Touched = seq.Filter(a.Touched, func(cluster string) bool { return policy.WaveName(waveOf(cluster)) == a.Wave })
		a.Command = rollout.Wait{Set: a.Set, Addon: addon.Name, Wave: a.Wave, Revision: a.Approval.Revision, Approval: !a.Now}.Command()
		a.run = func(s steer.Set, ctx context.Context) ([]string, error) { return s.Approve(ctx, a.Approval) }
	case "pause":
		a.Title, a.Effect, a.run = "Pause the rollout", "These clusters are held back, and so is any later change, until you resume.", steer.Set.Pause
	case "resume":
		a.Title, a.Effect, a.run = "Resume the rollout", "These clusters take the change, wave by wave.", steer.Set.Resume
	case "undo":
		a.Title, a.Effect, a.run = "Undo the rollout", "These clusters go back to what they ran before, and so do any that take the change before you confirm. No other takes it.", steer.Set.Undo
		a.Touched = addon.GoingBack()
	default:
		return nil
	}
	a.Named = a.Touched[:min(len(a.Touched), mostTouched)]
	return a
}

// confirmPage shows what an action will touch and, when that page is sent back, carries it out.
func (s *Server) confirmPage(r *http.Request, now *state) page {
	key, name := r.PathValue("namespace")+"/"+r.PathValue("name"), r.FormValue("addon")
	set := now.set(key)
	if set == nil || s.live == nil {
		return notFound("live AddonSet", key)
	}
	addons := now.rollouts(set).Addons
	i := slices.IndexFunc(addons, func(a steer.Addon) bool { return a.Name == name })
	if i < 0 {
		return notFound("add-on", name+" in AddonSet "+key)
	}
	a := actionOf(r, now, set, addons[i])
	if a == nil || a.Verb == "approve" && a.Wave == "" {
		return notFound("page", r.URL.Path)
	}
	p := page{template: "confirm", Title: a.Title, Section: "Sets", Still: true, Body: a}
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	// The API server checks a dry run as it would the write, so a user without the right learns that first.
	target := steer.Set{Client: client.NewDryRunClient(s.live.Client), Key: client.ObjectKeyFromObject(set), Addon: name}
	if now.Stale != nil {
		a.Err = errors.New("what it would touch is not known while this view is out of date; try again when the connection is back")
	} else {
		a.Answer, a.Err = a.run(target, ctx)
	}
	seen := append([]string{a.Command, a.Addon.Revision}, a.Answer...)
	if a.Verb == "approve" || a.Verb == "resume" { // a rollout that moves on must not keep anyone from stopping it
		seen = append(seen, a.Touched...)
	}
	a.Seen = digest.Of(20, seen...)
	if r.Method != http.MethodPost {
		return p
	}
	if a.Overtaken = a.Err == nil && r.PostFormValue("seen") != a.Seen; a.Err == nil && !a.Overtaken {
		target.Client = s.live.Client
		a.Answer, a.Err = a.run(target, ctx)
	}
	if a.Err != nil || a.Overtaken {
		p.code = http.StatusConflict
		return p
	}
	id := rand.Text()
	s.live.answers.Add(id, a.Answer)
	return page{redirect: "/sets/" + key + "?done=" + id}
}
