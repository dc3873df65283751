package registration

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// mayBeMoving is true from clusterctl's pause to its deletion. A pause for another reason looks the same.
func mayBeMoving(c *clusterv1.Cluster) bool {
	_, forMove := c.Annotations[cluster.DeleteForMoveAnnotation]
	return ptr.Deref(c.Spec.Paused, false) && (c.DeletionTimestamp == nil || forMove)
}

// handsOff says why fitout neither creates nor updates the cluster's Fleet Cluster, if so.
func (f facts) handsOff() obstacle {
	switch {
	case f.cluster.DeletionTimestamp != nil:
		return waiting("the Cluster is being deleted")
	case f.excluded != "":
		return stuck("%s", f.excluded)
	case cluster.Paused(f.cluster):
		return waiting("the Cluster is paused; it is registered when it is resumed")
	}
	return obstacle{}
}

// badAnnotation keeps a Fleet Cluster from being created with settings that were not meant. One that exists keeps its own.
func (f facts) badAnnotation() obstacle {
	if err := cluster.CheckAgentAnnotations(f.cluster); err != nil {
		return stuck("%s", words.Line(err.Error()))
	}
	return obstacle{}
}

// agentFor chooses the agent's settings once, because Fleet restarts it for a change. A guess is made good until it checks in.
func agentFor(own *fleet.Cluster, moved *cluster.Agent, describe func() cluster.View) cluster.Agent {
	chosen := moved
	if own != nil {
		chosen = &own.Agent
	}
	if chosen != nil && !chosen.Guessed || own != nil && !own.AgentLastSeen.IsZero() {
		return *chosen
	}
	needed := describe().NeededAgent()
	if chosen != nil && needed.Guessed {
		return *chosen
	}
	return needed
}

// answer says whether a cluster is registered, and if not, why. last is the obstacle of the controller's last pass, if any.
func answer(f facts, p place, last obstacle) fleet.Registration {
	result := fleet.Registration{Target: p.target, AgentScope: p.agentScope}
	found, name := p.found, p.target.Namespace+"/"+p.target.Name
	var why obstacle
	switch {
	case p.obstacle.message != "":
		why = p.obstacle
	case found == nil && f.kubeconfigVersion == "":
		why = cmp.Or(f.handsOff(), waiting("waiting for Secret %s/%s, which the control plane provider writes", f.cluster.Namespace, workload.KubeconfigSecret(f.cluster.Name)))
	case found == nil:
		why = cmp.Or(f.handsOff(), f.badAnnotation(), last, waiting("fitout is creating Fleet Cluster %s", name))
	case found.Deleting:
		why = waiting("Fleet Cluster %s is being deleted; if that lasts, check that Fleet's controller runs", name)
	case p.mode == ModeStandalone && found.Origin.UID != f.cluster.UID:
		why = cmp.Or(f.handsOff(), last, waiting("Fleet Cluster %s was made for an earlier Cluster of this name; fitout is replacing it or taking it up", name))
	default:
		result.AgentScope, result.AgentLastSeen, result.AgentProblem = found.AgentNamespace, found.AgentLastSeen, found.AgentProblem
		result.Hold = found.Hold
		if p.mode == ModeStandalone {
			result.AgentProblem = cmp.Or(f.badAnnotation().message, result.AgentProblem)
		}
		if p.mode == ModeStandalone && found.KubeconfigSecret == "" {
			result.AgentProblem = cmp.Or(last.message, result.AgentProblem)
		}
		if p.mode != ModeRancher && found.ID != p.target.LabelValue {
			why = cmp.Or(f.handsOff(), last, waiting("fitout is labelling Fleet Cluster %s", name))
		}
	}
	result.Registered, result.Message, result.Stuck = why.message == "", why.message, why.stuck
	return result
}

// hasForgedID says that a Fleet Cluster carries another cluster's ID, as CAAPF's does if a tenant copies that label.
func hasForgedID(p place) bool {
	return p.mode == ModeExisting && p.found != nil && p.found.ID != "" && p.found.ID != p.target.LabelValue
}

// identityOf returns the identity that a Cluster keeps across moves: the UID that it had when it was first registered.
func identityOf(c *clusterv1.Cluster, own *fleet.Cluster, g *guard) string {
	switch {
	case own != nil && own.Origin.UID == c.UID && own.Origin.Identity != "":
		return own.Origin.Identity
	case g != nil && g.identity != "" && (g.owned || g.ownerless):
		return g.identity
	}
	return string(c.UID)
}

// isFormer says that fitout's Fleet Cluster was made for another Cluster of the same name.
func isFormer(c *clusterv1.Cluster, own *fleet.Cluster, identity string) bool {
	return own != nil && own.Origin.UID != c.UID && own.Origin.Identity != identity
}

// ownerReference does not block the owner's deletion.
func ownerReference(c *clusterv1.Cluster, apiVersion string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: clusterv1.ClusterKind, Name: c.Name, UID: c.UID}
}

// withClusterData adds what users' own Bundles select by and fill in.
func withClusterData(intent fleet.ClusterIntent, view cluster.View, mapClass bool) fleet.ClusterIntent {
	intent.Labels = view.Cluster.Labels
	if class, ok := cluster.ClassOf(view.Cluster); ok {
		intent.Class = fleet.ClassUse{Class: class, Mapped: mapClass}
	}
	intent.Values = map[string]any{}
	for key, part := range map[string]string{
		fleet.ValuesCluster: "Cluster", fleet.ValuesControlPlane: "ControlPlane", fleet.ValuesInfrastructure: "InfraCluster",
	} {
		if object, _ := view.Data[part].(map[string]any); view.Unknown[part] != "" {
			intent.Values[key] = nil
		} else if len(object) > 0 {
			intent.Values[key] = object
		}
	}
	return intent
}
