package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// FleetAPI is the apiVersion of Fleet's kinds.
const FleetAPI = "fleet.cattle.io/v1alpha1"

// Eventually waits until check passes, for five minutes at most.
func (r *Rig) Eventually(what string, check func(context.Context) error) {
	r.T.Helper()
	started := time.Now()
	r.Must(r.Wait(r.T.Context(), what, check))
	r.T.Logf("%s: %s", what, time.Since(started).Round(100*time.Millisecond))
}

// Consistently fails if check does not pass for the whole time.
func (r *Rig) Consistently(what string, duration time.Duration, check func(context.Context) error) {
	r.T.Helper()
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(250 * time.Millisecond) {
		if err := check(r.T.Context()); err != nil {
			r.T.Fatalf("%s: %v", what, err)
		}
	}
}

// Record reads a cluster's ClusterAddons.
func (r *Rig) Record(cluster string) *v1alpha1.ClusterAddons {
	r.T.Helper()
	record := &v1alpha1.ClusterAddons{}
	r.Must(r.Management.Client.Get(r.T.Context(), Key(cluster), record))
	return record
}

// AwaitAddon waits until an add-on's status passes a test, and returns it.
func (r *Rig) AwaitAddon(cluster, addon, what string, test func(v1alpha1.AddonStatus) bool) v1alpha1.AddonStatus {
	r.T.Helper()
	var found v1alpha1.AddonStatus
	r.Eventually(fmt.Sprintf("%s on %s to be %s", addon, cluster, what), func(ctx context.Context) error {
		var record v1alpha1.ClusterAddons
		if err := r.Management.Client.Get(ctx, Key(cluster), &record); err != nil {
			return err
		}
		if status := record.Status.Addon(addon); status != nil && record.Status.ObservedGeneration == record.Generation && test(*status) {
			found = *status
			return nil
		}
		var states []string
		for _, s := range record.Status.Addons {
			states = append(states, fmt.Sprintf("%s %s is %s (%s): %s", s.Name, s.Version, s.State, s.Reason, s.Message))
		}
		return errors.New(strings.Join(states, "\n"))
	})
	return found
}

// AwaitState waits until each add-on is in a state. After a change, first wait for its effect: the old state may still show.
func (r *Rig) AwaitState(cluster string, state v1alpha1.State, addons ...string) {
	r.T.Helper()
	for _, addon := range addons {
		r.AwaitAddon(cluster, addon, string(state), func(s v1alpha1.AddonStatus) bool { return s.State == state })
	}
}

// AwaitReason waits until an add-on gives a reason, and returns its status.
func (r *Rig) AwaitReason(cluster, addon, reason string) v1alpha1.AddonStatus {
	r.T.Helper()
	return r.AwaitAddon(cluster, addon, reason, func(s v1alpha1.AddonStatus) bool { return s.Reason == reason })
}

// AwaitGone waits until an object does not exist.
func (r *Rig) AwaitGone(server *lab.Server, object *unstructured.Unstructured) {
	r.T.Helper()
	r.Eventually(object.GetKind()+" "+object.GetName()+" to go", func(ctx context.Context) error {
		err := server.Client.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopy())
		if err == nil {
			return errors.New("it exists")
		}
		return client.IgnoreNotFound(err)
	})
}

// AwaitApplied waits until the agent has left Helm releases alone for a while. It often applies one change twice, the second
// time after it has called the first ready, and that would undo an edit which a test makes at once.
func (r *Rig) AwaitApplied(w *lab.Workload, releases ...string) {
	r.T.Helper()
	last, since := "", time.Now()
	r.Eventually("the agent to finish with "+strings.Join(releases, ", "), func(context.Context) error {
		history := ""
		for _, revision := range r.List(w.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm"}) {
			if slices.Contains(releases, revision.GetLabels()["name"]) {
				history += revision.GetName() + " " + revision.GetLabels()["status"] + "\n"
			}
		}
		if history != last || history == "" || strings.Contains(history, "pending") {
			last, since = history, time.Now()
		}
		if time.Since(since) < 3*time.Second {
			return fmt.Errorf("Helm has:\n%s", history)
		}
		return nil
	})
}

// UIDs are objects' identities on a workload cluster.
type UIDs map[inventory.Ref]types.UID

// UIDsOf reads every object that a cluster's record lists, of the given add-ons or of all. Each must exist.
func (r *Rig) UIDsOf(w *lab.Workload, cluster string, addons ...string) UIDs {
	r.T.Helper()
	uids := UIDs{}
	for _, assignment := range r.Record(cluster).Spec.Addons {
		if len(addons) > 0 && !slices.Contains(addons, assignment.Name) {
			continue
		}
		for _, ref := range inventory.Of(assignment.Releases...) {
			if uids[ref] = r.uid(w, ref); uids[ref] == "" {
				r.T.Fatalf("%s of %s is not on the cluster", ref.Describe(), assignment.Name)
			}
		}
	}
	if len(uids) == 0 {
		r.T.Fatalf("the record of %s lists no objects", cluster)
	}
	return uids
}

// uid is empty for an object that is gone or going.
func (r *Rig) uid(w *lab.Workload, ref inventory.Ref) types.UID {
	object := Object(ref.APIVersion, ref.Kind, "")
	err := w.Client.Get(r.T.Context(), types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, object)
	if apierrors.IsNotFound(err) || object.GetDeletionTimestamp() != nil {
		return ""
	}
	r.Must(err)
	return object.GetUID()
}

// SameUIDs fails unless each object is still the same one.
func (r *Rig) SameUIDs(w *lab.Workload, before UIDs) {
	r.T.Helper()
	now := UIDs{}
	for ref := range before {
		now[ref] = r.uid(w, ref)
	}
	if diff := cmp.Diff(before, now); diff != "" {
		r.T.Fatalf("objects were deleted or recreated (-before +now):\n%s", diff)
	}
}

// ManagerWrites runs act, and returns what the manager wrote meanwhile on the management cluster and on the workloads.
func (r *Rig) ManagerWrites(act func(), workloads ...*lab.Workload) []lab.Write {
	r.T.Helper()
	servers, users := []*lab.Server{r.Management}, []string{ManagerUser}
	for _, w := range workloads {
		servers, users = append(servers, w.Server), append(users, lab.KubeconfigSecretUser)
	}
	since := time.Now()
	act()
	var all []lab.Write
	for i, server := range servers {
		writes, err := server.Writes(users[i], since)
		r.Must(err)
		all = append(all, slices.DeleteFunc(writes, func(w lab.Write) bool { return !strings.HasPrefix(w.UserAgent, "fitout") })...)
	}
	return all
}

// Metric reads one series of the latest manager. series is as it is printed, labels included.
func (r *Rig) Metric(ctx context.Context, series string) (float64, error) {
	text, err := lab.Fetch(ctx, r.MetricsURL)
	if err != nil {
		return 0, err
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return strconv.ParseFloat(value, 64)
		}
	}
	return 0, fmt.Errorf("%s has no series %s", r.MetricsURL, series)
}
