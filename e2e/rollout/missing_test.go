//go:build e2e

package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// The agent lists ten objects that differ, by API version and kind, so these come before a StatefulSet.
const crowd = 10

func installUnrepaired(_ *testing.T, w world) {
	crowded := []string{workload("StatefulSet", "crowded")}
	for i := range crowd {
		crowded = append(crowded, fmt.Sprintf("{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: crowd-%d}, revision: 1, data: {a: b} }", i))
	}
	w.Apply("prod", addon("reported", "", workload("Deployment", "reported"))+addon("crowded", "", crowded...)+
		addonSet("unrepaired", everyCluster, "addons: [{name: reported, driftPolicy: Report}, {name: crowded, syncPolicy: Once}]"))
	w.AwaitState(eu, v1alpha1.StateReady, "reported", "crowded")
}

// missingWorkloads comes well after installUnrepaired: the agent misses a deletion in the first seconds of its watch.
func missingWorkloads(t *testing.T, w world) {
	for i := range crowd {
		w.Must(w.real.Client.Delete(t.Context(), rig.Object("apps/v1", "ControllerRevision", fmt.Sprint("default/crowd-", i))))
	}
	w.AwaitAddon(eu, "crowded", "ready and drifted", func(s v1alpha1.AddonStatus) bool { return s.State == v1alpha1.StateReady && len(s.Drifted) == crowd })
	for name, kind := range map[string]string{"reported": "Deployment", "crowded": "StatefulSet"} {
		w.Must(w.real.Client.Delete(t.Context(), rig.Object("apps/v1", kind, "default/"+name)))
		if status := w.AwaitReason(eu, name, v1alpha1.ReasonUnhealthy); !strings.Contains(status.Message, "lacks "+kind+" default/"+name) {
			t.Errorf("the message does not name what is missing: %+v", status)
		}
	}
	t.Log("do as the messages say")
	w.editSet("prod/unrepaired", `{"addons":[{"name":"reported"},{"name":"crowded"}]}`)
	w.AwaitState(eu, v1alpha1.StateReady, "reported", "crowded")
	w.Eventually("the Deployment", w.runs("reported", "one"))
	w.Get(w.real.Server, "apps/v1", "StatefulSet", "default/crowded")
}
