package rig

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// logUnready prints the first few add-ons that are not ready, with what Fleet has of them. A race seldom shows twice.
func (r *Rig) logUnready() {
	show := func(what string, value any) {
		text, _ := json.Marshal(value) // it was decoded from JSON
		r.T.Logf("%s: %.3000s", what, text)
	}
	var records v1alpha1.ClusterAddonsList
	_ = r.Management.Client.List(context.Background(), &records) // the test has failed already
	left := 3
	for _, record := range records.Items {
		for _, status := range record.Status.Addons {
			if left == 0 || !slices.Contains([]v1alpha1.State{v1alpha1.StateWaiting, v1alpha1.StateFailed, v1alpha1.StateUnknown}, status.State) {
				continue
			}
			left--
			cluster := client.ObjectKeyFromObject(&record).String()
			show(cluster, []any{status, record.Spec.Addon(status.Name)})
			for _, kind := range []string{"Bundle", "BundleDeployment"} {
				list, labels := &unstructured.UnstructuredList{}, Of(cluster)
				list.SetGroupVersionKind(Object(FleetAPI, kind+"List", "").GroupVersionKind())
				labels[v1alpha1.AddonLabel] = status.Name
				_ = r.Management.Client.List(context.Background(), list, labels)
				for _, object := range list.Items {
					show(kind+" "+object.GetName(), object.Object["status"])
				}
			}
		}
	}
}
