package cluster

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// autopilotNamespace stands in for kube-system on GKE Autopilot, which lets nobody write there.
const autopilotNamespace = "fitout-addons"

// SystemNamespace is where fitout keeps Secret values and the built-ins' releases that have no namespace of their own.
// If that cannot be told just now, it is kube-system and unknown says why.
func (v View) SystemNamespace() (name, unknown string) {
	controlPlane, _ := v.Data["ControlPlane"].(map[string]any)
	switch {
	case v.Facts.Distribution != "gke":
		return metav1.NamespaceSystem, ""
	case fields(controlPlane).get("spec", "enableAutopilot") == true:
		return autopilotNamespace, ""
	}
	return metav1.NamespaceSystem, v.Unknown["ControlPlane"]
}
