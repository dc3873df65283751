package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// SystemNamespace is what fitout uses as kube-system on a cluster, or the problem if that is not known.
func SystemNamespace(view cluster.View) (string, *Problem) {
	name, unknown := view.SystemNamespace()
	if unknown != "" {
		return name, Problemf(v1alpha1.ReasonFactUnknown, "it is not known whether the cluster is GKE Autopilot, which forbids kube-system: %s", unknown)
	}
	return name, nil
}

// standIn is a target's SystemNamespace. Only a built-in is moved: an Addon's author has chosen its namespace.
func standIn(view cluster.View, rev *revision.Revision, running v1alpha1.Target) (string, *Problem) {
	switch name, problem := SystemNamespace(view); {
	case rev.Builtin == "" || rev.Addon.Namespace != metav1.NamespaceSystem:
		return "", nil
	case problem != nil && running.Revision != "":
		return running.SystemNamespace, nil
	case name == metav1.NamespaceSystem:
		return "", problem
	default:
		return name, nil
	}
}
