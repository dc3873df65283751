package fleet

import (
	"strconv"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// member is one cluster's part in a shared object. It holds what an object of its own has in labels and annotations.
type member struct {
	FleetCluster string `json:"fleetCluster"`
	// Label is the value by which entries select it.
	Label             string    `json:"label,omitempty"`
	ClusterUID        types.UID `json:"clusterUID,omitempty"`
	Revision          string    `json:"revision,omitempty"`
	Target            string    `json:"target,omitempty"`
	Version           string    `json:"version,omitempty"`
	Sources           string    `json:"sources,omitempty"`
	Options           string    `json:"options,omitempty"`
	NamespaceMetadata string    `json:"namespaceMetadata,omitempty"`
	ValuesSecret      string    `json:"valuesSecret,omitempty"`
	// Content identifies what the entry has the agent install, and Entry is the entry's name: a hash of all but its clusters.
	Content string `json:"content,omitempty"`
	Entry   string `json:"entry,omitempty"`
	// Serial rises with each change that the agent must apply. Forced is the last that it must apply even with the same content.
	Serial     int64 `json:"serial,omitempty"`
	Forced     int64 `json:"forced,omitempty"`
	Redeployed bool  `json:"redeployed,omitempty"`
	Paused     bool  `json:"paused,omitempty"`
	// Parked says that the entry matches no cluster, so that Fleet deletes the BundleDeployment and the agent lets go.
	Parked bool `json:"parked,omitempty"`
	// Leaving members stay, parked, until their BundleDeployment is gone. An Abandoned one does not wait for Fleet to delete it.
	Leaving   bool `json:"leaving,omitempty"`
	Abandoned bool `json:"abandoned,omitempty"`

	// Edited says that someone has changed or removed its entry.
	Edited bool `json:"edited,omitempty"`

	entry TargetSpec
	// valueless is as in Written. A summary has it in place of the entry's values.
	valueless string
}

func memberOf(own *Object, target Target, entry TargetSpec) member {
	m := member{
		FleetCluster: target.Name, Label: target.LabelValue, ClusterUID: types.UID(own.Annotations[clusterUIDAnnotation]),
		Revision: own.Labels[v1alpha1.RevisionLabel], Target: own.Labels[v1alpha1.TargetLabel],
		Version: own.Annotations[versionAnnotation], Sources: own.Annotations[sourcesAnnotation],
		Options: own.Annotations[optionsAnnotation], NamespaceMetadata: own.Annotations[namespaceAnnotation],
		Content: hashOf(entry.Helm), Redeployed: own.Spec.ForceSyncGeneration != 0, entry: entry,
	}
	if from := own.Spec.Helm.ValuesFrom; len(from) > 0 {
		m.ValuesSecret = from[0].SecretKeyRef.Name
	}
	return m
}

// An edit turns a member into what it is to be. The zero member is a cluster that is none.
type edit func(member) member

// put keeps the serial unless the agent has something to do, so a new target with the same content deploys nothing.
func put(wanted member) edit {
	return func(old member) member {
		m := wanted
		m.Serial, m.Forced = old.Serial, old.Forced
		if m.Redeployed || old.Content != m.Content || old.Edited || !old.entry.KeepResources {
			m.Serial++
		}
		if m.Redeployed {
			m.Forced = m.Serial
		}
		return m
	}
}

// asked is the edit for any verb but Withdraw and Nudge. applied says whether the agent has the member's present content.
func asked(verb deliver.Verb, applied bool) edit {
	return func(m member) member {
		if m.FleetCluster == "" || m.Leaving {
			return m
		}
		if m.Paused = verb == deliver.Pause; m.Paused {
			// An agent with nothing to apply or repair may keep the release. A new BundleDeployment would apply it again.
			// One that may have applied an Unkeep must keep it, or Helm would uninstall it.
			keeps := m.Target != deliver.Unkept && (m.Target != deliver.Kept || applied)
			m.Parked = m.Parked || keeps && (m.entry.CorrectDrift != nil || !applied)
			return m
		}
		switch m.Parked = false; verb {
		case deliver.Resume:
			return m
		case deliver.Unkeep:
			m.Target, m.entry.KeepResources = deliver.Unkept, false
		case deliver.Keep:
			m.Target, m.entry.KeepResources = deliver.Kept, true
		}
		if m.Serial++; verb != deliver.Unkeep {
			m.Forced = m.Serial
		}
		return m
	}
}

// leave also takes a cluster of which only a BundleDeployment is left, so that this is cleared away in the same way.
func leave(w Written, abandon bool) edit {
	return func(m member) member {
		if m.FleetCluster == "" {
			m = member{FleetCluster: w.FleetCluster, Label: w.Label, ClusterUID: w.ClusterUID}
		}
		m.Parked, m.Leaving, m.Abandoned = true, true, m.Abandoned || abandon
		m.entry.Helm = nil // the API server may be refusing its values
		return m
	}
}

// sealed returns the member as it is stored. Its entry agrees with the rest, and does not name the cluster yet.
func (m member) sealed() member {
	var key string
	if terms := m.entry.ClusterSelector.MatchExpressions; len(terms) > 0 {
		key = terms[0].Key
	}
	if key == "" { // its entry is lost, and must not be deployed without values and keepResources
		key, m.Parked, m.Leaving = v1alpha1.ClusterLabel, true, true
	}
	terms := []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOpIn}}
	if m.Parked {
		// No cluster meets both terms. Fleet 0.12 would keep the BundleDeployment of an entry that says doNotDeploy.
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist})
	}
	m.entry.Name, m.entry.ClusterName, m.entry.ClusterSelector = "", "", metav1.LabelSelector{MatchExpressions: terms}
	m.entry.ForceSyncGeneration, m.entry.Diff = m.Forced, withSerial(m.entry.Diff, m.Serial)
	m.Entry = hashOf(m.entry)
	return m
}

// serialKind is a kind that does not exist. A BundleDeployment has no labels of its entry's own, so it shows the serial as
// such an object to leave out of drift detection. Every other option of an entry would change what the agent does.
const serialKind = "FitoutSerial"

func withSerial(diff *Diff, serial int64) *Diff {
	var patches []ComparePatch
	if diff != nil {
		patches = seq.Filter(diff.ComparePatches, func(patch ComparePatch) bool { return patch.Kind != serialKind })
	}
	mark := ComparePatch{APIVersion: v1alpha1.GroupVersion.String(), Kind: serialKind, Name: strconv.FormatInt(serial, 10), JSONPointers: []string{"/spec"}}
	return &Diff{ComparePatches: append(patches, mark)}
}

// serialIn is zero for the options of an object that is not shared.
func serialIn(options fleetapi.BundleDeploymentOptions) (serial int64) {
	if options.Diff != nil {
		for _, patch := range options.Diff.ComparePatches {
			if patch.Kind == serialKind {
				serial, _ = strconv.ParseInt(patch.Name, 10, 64) // any other name is no member's serial
			}
		}
	}
	return serial
}
