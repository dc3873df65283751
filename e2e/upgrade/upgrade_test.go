//go:build e2e

// Package upgrade has this fitout take over a cluster from an old one, through real Fleet.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

const (
	eu, setKey = "prod/eu-1", "prod/base"
	// documents use only fields that the old fitout has. Secret content takes another way to the cluster than the catalog does.
	documents = `
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData: {all: "{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {a: hidden}}"}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: token}
spec: {steps: [{name: main, manifests: [{secret: token}]}]}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: base}
spec:
  clusters: {selector: {}}
  rollout: {soak: 1s}
  addons:
    - {name: calico, values: {installation: {calicoNetwork: {mtu: %d}}}}
    - {name: aws-ccm}
    - {name: aws-ebs-csi}
    - {name: olm}
    - {name: token}
`
	firstMTU, secondMTU = 1440, 1400
)

var addons = []string{"calico", "aws-ccm", "aws-ebs-csi", "olm", "token"}

func TestUpgrade(t *testing.T) {
	oldBinary, oldCRDs := oldRelease(t)
	r := rig.Start(t, rig.Options{Lab: lab.Options{NoFitoutCRDs: true, CRDs: oldCRDs}, NoManager: true})
	newBinary := r.Binary

	t.Log("the old manager delivers the catalog, and then a second revision")
	share := r.Share
	r.Binary, r.Share = oldBinary, false
	r.StartManager()
	w := r.NewWorkload(lab.WorkloadOptions{Name: "eu-1"})
	r.Apply("prod", fmt.Sprintf(documents, firstMTU))
	r.AddCluster(rig.Cluster{Key: eu}, w)
	r.Must(w.StartAgent(t.Context()))
	awaitSet(r, v1alpha1.RolloutComplete)
	first := r.Record(eu).Spec.Addon("calico").Target
	r.Apply("prod", fmt.Sprintf(documents, secondMTU))
	awaitMTU(r, w, secondMTU)
	awaitSet(r, v1alpha1.RolloutComplete)
	r.Manager.Stop()
	before, uids := observe(r, w), r.UIDsOf(w, eu)

	t.Log("the new manager takes over, and changes nothing")
	r.Binary, r.Share = newBinary, share
	applyCRDs(r)
	r.Must(os.RemoveAll(filepath.Join(r.Dir, "sources"))) // a new pod has no downloads
	writes := r.ManagerWrites(func() {
		r.StartManager()
		awaitPass(r, "addonset")
		awaitPass(r, "clusteraddons")
		time.Sleep(10 * time.Second) // a write could follow a download or a render, which run in the background
		awaitSet(r, v1alpha1.RolloutComplete)
	}, w)
	for _, write := range writes {
		// A newer fitout may say more in a status.
		ownStatus := write.Group == v1alpha1.GroupVersion.Group && write.Subresource == "status"
		if !ownStatus && write.Resource != "events" {
			t.Errorf("the manager wrote: %s", write)
		}
	}
	if diff := cmp.Diff(before, observe(r, w)); diff != "" {
		t.Fatalf("the upgrade changed something (-old +new):\n%s", diff)
	}

	t.Log("it takes back the old manager's rollout")
	if output := r.Fitout("", "rollout", "undo", setKey); output.Code != 0 {
		t.Fatalf("rollout undo: %+v", output)
	}
	awaitMTU(r, w, firstMTU)
	awaitSet(r, v1alpha1.RolloutRolledBack)
	r.AwaitAddon(eu, "calico", "healthy", func(s v1alpha1.AddonStatus) bool {
		return s.Target == revision.TargetID(first) && s.Health == v1alpha1.StateReady
	})
	r.SameUIDs(w, uids)
	// A HelmApp is never shared.
	if moved := len(r.List(r.Management, rig.FleetAPI, r.HelmKind, rig.Shared)) == 1; moved != (share && r.HelmKind == "HelmOp") {
		t.Errorf("sharing is %t, and that Calico has moved to a shared %s is %t", share, r.HelmKind, moved)
	}
	after := observe(r, w)
	added := slices.DeleteFunc(after.HelmRevisions, func(name string) bool { return slices.Contains(before.HelmRevisions, name) })
	if len(added) != 1 || !strings.Contains(added[0], "calico") || !slices.Equal(before.Revisions, after.Revisions) {
		t.Errorf("want one more Helm revision, of Calico, and the revisions %v; got %v and %v", before.Revisions, added, after.Revisions)
	}
}

// state is what an upgrade must leave as it is.
type state struct {
	// Generations are those of the ClusterAddons and of the Fleet objects, by kind and name.
	Generations map[string]int64
	// Revisions and HelmRevisions are the names of the Secrets that hold them.
	Revisions, HelmRevisions []string
}

func observe(r *rig.Rig, w *lab.Workload) state {
	s := state{Generations: map[string]int64{"ClusterAddons": r.Record(eu).Generation}}
	for _, object := range r.FleetObjects(eu) {
		s.Generations[object.GetKind()+" "+object.GetName()] = object.GetGeneration()
	}
	for _, secret := range r.List(r.Management, "v1", "Secret", client.InNamespace("prod"), client.HasLabels{v1alpha1.RevisionLabel}) {
		s.Revisions = append(s.Revisions, secret.GetName())
	}
	for _, secret := range r.List(w.Server, "v1", "Secret", client.MatchingLabels{"owner": "helm"}) {
		if !strings.Contains(secret.GetName(), "fleet-agent") {
			s.HelmRevisions = append(s.HelmRevisions, secret.GetName())
		}
	}
	// OLM has two releases, and Calico two revisions.
	if n := len(addons); len(s.Generations) != n+2 || len(s.Revisions) < n+1 || len(s.HelmRevisions) < n+2 {
		r.T.Fatalf("some objects were not found: %+v", s)
	}
	return s
}

func applyCRDs(r *rig.Rig) {
	files, err := filepath.Glob(rig.Repository("api", "crds", "*.yaml"))
	r.Must(err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		r.Must(err)
		r.Apply("", string(text))
	}
}

// awaitSet waits until Calico's rollout is in a phase, and for a complete one until every add-on is ready.
func awaitSet(r *rig.Rig, phase v1alpha1.RolloutPhase) {
	r.T.Helper()
	if phase == v1alpha1.RolloutComplete {
		r.AwaitState(eu, v1alpha1.StateReady, addons...)
	}
	r.Eventually("the set to be "+string(phase), func(ctx context.Context) error {
		var set v1alpha1.AddonSet
		if err := r.Management.Client.Get(ctx, rig.Key(setKey), &set); err != nil {
			return err
		}
		unfinished := func(s v1alpha1.EntryStatus) bool { return s.Ready != 1 || s.LastGoodRevision != s.Revision }
		if s := set.Status; s.ObservedGeneration != set.Generation || len(s.Addons) == 0 || s.Addons[0].Phase != phase ||
			phase == v1alpha1.RolloutComplete && slices.ContainsFunc(s.Addons, unfinished) {
			return fmt.Errorf("its status is %+v", s)
		}
		return nil
	})
}

func awaitMTU(r *rig.Rig, w *lab.Workload, mtu int) {
	r.T.Helper()
	r.Eventually(fmt.Sprint("the MTU to be ", mtu), func(context.Context) error {
		if got := rig.Field(r.Get(w.Server, "operator.tigera.io/v1", "Installation", "default"), "spec.calicoNetwork.mtu"); got != fmt.Sprint(mtu) {
			return errors.New("it is " + got)
		}
		return nil
	})
}

func awaitPass(r *rig.Rig, controller string) {
	r.T.Helper()
	r.Eventually("a pass of "+controller, func(ctx context.Context) error {
		passes, err := r.Metric(ctx, fmt.Sprintf("controller_runtime_reconcile_time_seconds_count{controller=%q}", controller))
		if err == nil && passes == 0 {
			err = errors.New("none has ended")
		}
		return err
	})
}
