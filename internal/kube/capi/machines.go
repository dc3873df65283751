package capi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/teardown"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=patch

const kindMachine = "Machine"

// Machines lists a cluster's Machines by name, from the cache that Describe uses, and has Changes follow them.
func (s *Source) Machines(ctx context.Context, cluster types.NamespacedName) ([]teardown.Machine, error) {
	objects, err := cachedReader{ctx, s.kinds, cluster}.OfCluster(kindMachine, cluster.Namespace, cluster.Name)
	if err != nil {
		return nil, fmt.Errorf("list the Machines of Cluster %s: %w", cluster, err)
	}
	machines := seq.Map(objects, machineOf)
	slices.SortFunc(machines, func(a, b teardown.Machine) int { return strings.Compare(a.Name, b.Name) })
	return machines, nil
}

func machineOf(u *unstructured.Unstructured) teardown.Machine {
	labels := u.GetLabels()
	hold, hooked := u.GetAnnotations()[v1alpha1.MachineHoldAnnotation]
	_, controlPlane := labels[clusterv1.MachineControlPlaneLabel]
	return teardown.Machine{
		Name: u.GetName(), ControlPlane: controlPlane, Deleting: u.GetDeletionTimestamp() != nil,
		Marked: hooked || labels[v1alpha1.MachineHoldLabel] != "", Hold: hold,
	}
}

// keepHold adds a Machine's hold to its trimmed copy. The deletion of one that has none wakes no controller.
func keepHold(machine, trimmed *unstructured.Unstructured) {
	if m := machineOf(machine); m.Marked {
		trimmed.SetAnnotations(map[string]string{v1alpha1.MachineHoldAnnotation: m.Hold})
		trimmed.SetDeletionTimestamp(machine.GetDeletionTimestamp())
	}
}

// HeldMachines asks the API server for the names of the held Machines, by Cluster. The zero key stands for all that are watched.
func (s *Source) HeldMachines(ctx context.Context, cluster types.NamespacedName) (map[types.NamespacedName][]string, error) {
	var which client.ListOption = client.MatchingLabels{v1alpha1.MachineHoldLabel: cluster.Name}
	namespaces, held := []string{cluster.Namespace}, map[types.NamespacedName][]string{}
	if cluster.Name == "" {
		if which = (client.HasLabels{v1alpha1.MachineHoldLabel}); len(s.kinds.namespaces) > 0 {
			namespaces = s.kinds.namespaces
		}
	}
	for _, namespace := range namespaces {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(s.version.WithKind(kindMachine + "List"))
		if err := s.manager.GetAPIReader().List(ctx, list, client.InNamespace(namespace), which); err != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("list the Machines that fitout holds: %w", err)
		}
		for _, machine := range list.Items {
			key := types.NamespacedName{Namespace: machine.Namespace, Name: machine.Labels[v1alpha1.MachineHoldLabel]}
			held[key] = append(held[key], machine.Name)
		}
	}
	return held, nil
}

// SetHold gives one of a cluster's Machines the hook with that value, or for "" takes it away.
func (s *Source) SetHold(ctx context.Context, cluster types.NamespacedName, name, value string) error {
	label, hook, verb := &cluster.Name, &value, "hold"
	if value == "" {
		label, hook, verb = nil, nil, "release"
	}
	patch, _ := json.Marshal(map[string]map[string]map[string]*string{ // text always encodes
		"metadata": {"labels": {v1alpha1.MachineHoldLabel: label}, "annotations": {v1alpha1.MachineHoldAnnotation: hook}},
	})
	machine := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name}}
	machine.SetGroupVersionKind(s.version.WithKind(kindMachine))
	if err := s.manager.GetClient().Patch(ctx, machine, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("%s Machine %s/%s: %w", verb, cluster.Namespace, name, err)
	}
	return nil
}
