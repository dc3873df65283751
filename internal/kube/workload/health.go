package workload

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Unhealthy says what is wrong with the first of the objects that is not healthy, or nothing.
// With needPods, a DaemonSet that wants no pods is unhealthy: Kubernetes and Fleet both call it ready.
func (c *Client) Unhealthy(ctx context.Context, refs []inventory.Ref, needPods bool) (string, error) {
	objects, err := c.GetAll(ctx, refs)
	if err != nil {
		return "", err
	}
	for i, object := range objects {
		if fault := faultOf(object, needPods && refs[i].IsDaemonSet()); fault != "" {
			return refs[i].Describe() + " " + fault, nil
		}
	}
	return "", nil
}

func faultOf(object *unstructured.Unstructured, needPods bool) string {
	if object == nil {
		return "does not exist"
	}
	result, err := status.Compute(object)
	if err != nil {
		return fmt.Sprintf("has a status that cannot be read: %v", err)
	}
	if result.Status != status.CurrentStatus {
		return "is not ready: " + result.Message
	}
	// Many custom resources say so only in these conditions.
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		if slices.Contains([]any{"Ready", "Available"}, condition["type"]) && condition["status"] == "False" && object.GetKind() != "Pod" {
			return fmt.Sprintf("is not ready: %v is False", condition["type"])
		}
	}
	wanted, _, _ := unstructured.NestedInt64(object.Object, "status", "desiredNumberScheduled")
	system, _, _ := unstructured.NestedString(object.Object, "spec", "template", "spec", "nodeSelector", "kubernetes.io/os")
	if needPods && wanted == 0 && system != "windows" {
		return "wants no pods; check that nodes have joined and that its node selector, affinity and tolerations fit them"
	}
	return ""
}
