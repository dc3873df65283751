package status

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
)

// caapfFinalizer is on each Cluster and ClusterClass that CAAPF has seen. It stays when CAAPF is switched off.
const caapfFinalizer = "fleet.addons.cluster.x-k8s.io"

// Leftover is a finalizer of CAAPF's that keeps an object from being deleted.
type Leftover struct {
	// Object is its kind and NAMESPACE/NAME.
	Object    string `json:"object"`
	Finalizer string `json:"finalizer"`
	// Command removes that finalizer and no other.
	Command string `json:"command"`
}

// HasCAAPFFinalizer reports whether it matters if CAAPF is gone.
func (s *Snapshot) HasCAAPFFinalizer() bool {
	for _, c := range s.Clusters {
		if slices.Contains(c.Finalizers, caapfFinalizer) {
			return true
		}
	}
	return slices.ContainsFunc(s.Classes, func(class metav1.ObjectMeta) bool { return slices.Contains(class.Finalizers, caapfFinalizer) })
}

func leftoverOn(kind, resource string, object metav1.ObjectMeta) []Leftover {
	i := slices.Index(object.Finalizers, caapfFinalizer)
	if i < 0 {
		return nil
	}
	patch := fmt.Sprintf(`[{"op":"test","path":"/metadata/finalizers/%d","value":%q},{"op":"remove","path":"/metadata/finalizers/%[1]d"}]`, i, caapfFinalizer)
	return []Leftover{{
		Object: kind + " " + object.Namespace + "/" + object.Name, Finalizer: caapfFinalizer,
		Command: fmt.Sprintf("kubectl patch %s.cluster.x-k8s.io -n %s %s --type json -p '%s'", resource, object.Namespace, object.Name, patch),
	}}
}

// leftovers lists those of the Cluster and of its class.
func (r *reading) leftovers() []Leftover {
	if !r.NoCAAPF {
		return nil
	}
	found := leftoverOn("Cluster", "clusters", r.cluster.ObjectMeta)
	used, _ := cluster.ClassOf(r.cluster)
	for _, class := range r.Classes {
		if class.Namespace == used.Namespace && class.Name == used.Name {
			found = append(found, leftoverOn("ClusterClass", "clusterclasses", class)...)
		}
	}
	return found
}

// deleting names CAAPF's finalizer even if CAAPF's configuration is there: that can outlive it.
func (r *reading) deleting() *Blocker {
	blocker := &Blocker{
		Reason: string(Deleting), Message: "the Cluster is being deleted, so its add-ons are no longer followed",
		Next: "nothing, unless the deletion hangs", Command: r.describeCluster(),
	}
	if clean := r.cleanDeletion(); clean != nil && clean.Reason != v1alpha1.ReasonMachinesHeld {
		blocker.Message += "; " + clean.Message
	} else if clean != nil {
		blocker.Message += "; its Machines are held, and no manager has taken the deletion up yet"
		blocker.Next, blocker.Command = checkManager, findManager
	}
	for _, leftover := range leftoverOn("Cluster", "clusters", r.cluster.ObjectMeta) {
		blocker.Message += "; the deletion waits for CAAPF's finalizer " + caapfFinalizer
		blocker.Next, blocker.Command = "if CAAPF is switched off, remove the finalizer", leftover.Command
	}
	return blocker
}

func leftoverWarning(objects string) string {
	return "CAAPF is switched off, and its finalizer " + caapfFinalizer + " blocks the deletion of " + objects
}
