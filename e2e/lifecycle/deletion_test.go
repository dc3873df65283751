//go:build e2e

package lifecycle

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

func init() { cases["Deletion"] = checkDeletion }

const (
	// cloudFinalizer is how a cloud controller keeps a Service until its load balancer is gone. The test plays that controller.
	cloudFinalizer = "service.kubernetes.io/load-balancer-cleanup"
	balancer       = `{apiVersion: v1, kind: Service, metadata: {name: %s, namespace: default, finalizers: [%s]}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`
	deletionSet    = `{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: all},
  spec: {clusters: {selector: {}}, addons: [%s], onClusterDeletion: {loadBalancers: Delete, timeout: %s}}}`
	capiAPI = "cluster.x-k8s.io/v1beta2"
)

func checkDeletion(w world) {
	const key, dead = "teardown/eu-1", "teardown-dead/eu-2"
	workload := w.NewWorkload(lab.WorkloadOptions{Name: "teardown"})
	w.Apply("teardown", fmt.Sprintf(`{apiVersion: %s, kind: Addon, metadata: {name: ingress}, spec: {steps: [{name: main, manifests: [{inline: %q}]}]}}
---
{apiVersion: %s, kind: Bundle, metadata: {name: own}, spec: {correctDrift: {enabled: true}, targets: [{clusterSelector: {}}], resources: [{name: own.yaml, content: %q}]}}
---
`+deletionSet, v1alpha1.GroupVersion, fmt.Sprintf(balancer, "ingress", ""), rig.FleetAPI, "---\n"+fmt.Sprintf(balancer, "own", ""), "{name: ingress}", "10m"))
	w.addWorkers(key, 2)
	w.Must(workload.Attach(w.T.Context(), "teardown", "eu-1"))
	w.Must(workload.StartAgent(w.T.Context()))
	defer workload.StopAgent()
	w.Must(workload.Apply(w.T.Context(), "default", fmt.Appendf(nil, balancer+`
---
{apiVersion: v1, kind: Service, metadata: {name: inside}, spec: {type: NodePort, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, "shop", cloudFinalizer)))
	// The stand-in for the cloud gives addresses, without which Fleet calls no such Service ready.
	w.Eventually("the Services to get addresses", func(ctx context.Context) error {
		for _, name := range []string{"ingress", "own"} {
			address := client.RawPatch(client.Merge.Type(), []byte(`{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}`))
			if err := workload.Client.Status().Patch(ctx, rig.Object("v1", "Service", "default/"+name), address); err != nil {
				return err
			}
		}
		return nil
	})
	w.AwaitState(key, v1alpha1.StateReady, "ingress")
	w.awaitHeld(key, 2)

	w.T.Log("a scale-down is not held")
	w.Patch(w.Management, rig.Object(capiAPI, "MachineDeployment", key), `{"spec": {"replicas": 1}}`)
	w.awaitHeld(key, 1)

	w.T.Log("a cluster that does not answer goes after the timeout")
	w.Apply("teardown-dead", fmt.Sprintf(deletionSet, "", "5s"))
	w.addWorkers(dead, 1)
	port, err := w.FreePort()
	w.Must(err)
	w.Must(w.Management.WriteKubeconfig(w.T.Context(), "teardown-dead", "eu-2", fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: a,
  clusters: [{name: a, cluster: {server: "https://127.0.0.1:%d"}}], users: [{name: a, user: {token: none}}], contexts: [{name: a, context: {cluster: a, user: a}}]}`, port)))
	w.awaitHeld(dead, 1)
	w.Must(w.Management.Client.Delete(w.T.Context(), w.cluster(dead)))

	w.T.Log("one commit deletes the set and the Cluster")
	w.AwaitApplied(workload, "own")
	began := time.Now()
	w.Must(w.Management.Client.Delete(w.T.Context(), rig.Object(v1alpha1.GroupVersion.String(), "AddonSet", "teardown/all")))
	w.Must(w.Management.Client.Delete(w.T.Context(), w.cluster(key)))
	w.awaitDeletionStage(key, v1alpha1.ReasonDeletingServices, "load balancers of default/shop;")
	w.Must(w.Manager.Restart())
	w.Must(workload.Apply(w.T.Context(), "default", fmt.Appendf(nil, balancer, "late", "")))
	w.AwaitGone(workload.Server, rig.Object("v1", "Service", "default/late"))
	w.Consistently("the machines and the control plane stay", 8*time.Second, func(ctx context.Context) error {
		machines := w.machines(key)
		if len(machines) != 1 || len(w.List(w.Management, "infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachine", client.InNamespace("teardown"))) != 1 {
			return fmt.Errorf("%d Machines, or no infrastructure", len(machines))
		}
		return w.Management.Client.Get(ctx, rig.Key(key), rig.Object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", key))
	})
	if waits := meta.FindStatusCondition(w.machines(key)[0].Status.Conditions, clusterv1.MachineDeletingCondition); waits.Reason != clusterv1.MachineDeletingWaitingForPreTerminateHookReason {
		w.T.Errorf("the Machine says %v", waits)
	}
	if status := w.Fitout("", "status", key); !strings.Contains(status.Stdout, "default/shop") {
		w.T.Errorf("status does not name the Service:\n%s", status.Stdout)
	}

	w.Patch(workload.Server, rig.Object("v1", "Service", "default/shop"), `{"metadata": {"finalizers": null}}`)
	w.AwaitGone(w.Management, rig.Object(capiAPI, "Cluster", key))
	writes, err := workload.Writes(lab.KubeconfigSecretUser, began)
	w.Must(err)
	var deleted []string
	for _, write := range writes {
		if write.UserAgent == "fitout" && write.Code == 200 {
			deleted = append(deleted, write.Verb+" "+write.Resource+" "+write.Name)
		}
	}
	// One that Fleet had brought back would be listed twice.
	if slices.Sort(deleted); strings.Join(deleted, ", ") != "delete services ingress, delete services late, delete services own, delete services shop" {
		w.T.Errorf("fitout's writes on the cluster: %q", deleted)
	}
	w.awaitDeletionEvent(key, v1alpha1.ReasonServicesDeleted)
	w.AwaitGone(w.Management, rig.Object(capiAPI, "Cluster", dead))
	w.awaitDeletionEvent(dead, v1alpha1.ReasonServicesLeft)

	checkBlockedDeletion(w, workload)
}

// checkBlockedDeletion has a runtime extension keep a deleted Cluster whole.
func checkBlockedDeletion(w world, workload *lab.Workload) {
	const namespace, key = "teardown-blocked", "teardown-blocked/eu-3"
	var retryAfter atomic.Int32
	retryAfter.Store(1)
	extension := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		// One answer serves both discovery and the hook.
		_, _ = fmt.Fprintf(out, `{"status": "Success", "retryAfterSeconds": %d,
  "handlers": [{"name": "backup", "requestHook": {"apiVersion": "hooks.runtime.cluster.x-k8s.io/v1alpha1", "hook": "BeforeClusterDelete"}}]}`, retryAfter.Load())
	}))
	defer extension.Close()
	w.runtimeSDK(true)
	config := rig.Object("runtime.cluster.x-k8s.io/v1beta2", "ExtensionConfig", "backup")
	w.Apply("", fmt.Sprintf(`{apiVersion: %s, kind: ExtensionConfig, metadata: {name: backup},
  spec: {clientConfig: {url: %q, caBundle: %s}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}}`, config.GetAPIVersion(), extension.URL,
		base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: extension.Certificate().Raw})), namespace))
	w.Eventually("Cluster API to find the hook", func(context.Context) error {
		if status := rig.Field(w.Get(w.Management, config.GetAPIVersion(), config.GetKind(), "backup"), "status"); !strings.Contains(status, "BeforeClusterDelete") {
			return fmt.Errorf("it says %s", status)
		}
		return nil
	})
	w.addClass(namespace, "")
	w.Apply(namespace, fmt.Sprintf(deletionSet, "", "10m"))
	w.addClassCluster(key, "v1.34.3", nil)
	w.Must(w.Management.WriteKubeconfigSecret(w.T.Context(), namespace, "eu-3", workload.Server))
	w.Must(workload.Apply(w.T.Context(), "default", fmt.Appendf(nil, balancer, "backup", "")))
	w.Eventually("the cluster's record", func(ctx context.Context) error {
		return w.Management.Client.Get(ctx, rig.Key(key), &v1alpha1.ClusterAddons{})
	})
	w.awaitDeletionStage(key, v1alpha1.ReasonNothingToHold, "")
	// With no Machine to hold, this keeps the Cluster until fitout has acted.
	controlPlane := rig.Object("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", namespace+"/"+w.cluster(key).Spec.ControlPlaneRef.Name)
	w.Patch(w.Management, controlPlane, `{"metadata": {"finalizers": ["example.com/provider"]}}`)

	w.Must(w.Management.Client.Delete(w.T.Context(), w.cluster(key)))
	w.awaitDeletionStage(key, v1alpha1.ReasonProgressing, "BeforeClusterDelete")
	service := rig.Object("v1", "Service", "default/backup")
	w.Consistently("the Service stays for longer than Cluster API gets to speak", 13*time.Second, func(ctx context.Context) error {
		return workload.Client.Get(ctx, client.ObjectKeyFromObject(service), service)
	})
	retryAfter.Store(0)
	w.AwaitGone(workload.Server, service)
	w.Must(w.Management.Client.Delete(w.T.Context(), config))
}

// addWorkers creates a cluster with no class, whose control plane has come up, and its MachineDeployment.
func (w world) addWorkers(key string, replicas int) {
	w.T.Helper()
	w.Apply(rig.Key(key).Namespace, rig.Cluster{Key: key}.YAML()+fmt.Sprintf(`---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, metadata: {name: %[1]s}, spec: {template: {spec: {instanceType: t3.large}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: %[1]s, annotations: {machineset.cluster.x-k8s.io/skip-preflight-checks: All}}
spec:
  clusterName: %[1]s
  replicas: %[2]d
  selector: {matchLabels: {pool: a}}
  template:
    metadata: {labels: {pool: a}}
    spec:
      clusterName: %[1]s
      bootstrap: {dataSecretName: none}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: %[1]s}
`, rig.Key(key).Name, replicas))
	w.controlPlaneRuns(key, "v1.34.3")
	w.Eventually("Cluster API to see the control plane", func(context.Context) error {
		if initialized := w.cluster(key).Status.Initialization.ControlPlaneInitialized; initialized == nil || !*initialized {
			return fmt.Errorf("its conditions: %v", w.cluster(key).Status.Conditions)
		}
		return nil
	})
}

func (w world) machines(key string) []clusterv1.Machine {
	w.T.Helper()
	var list clusterv1.MachineList
	w.Must(w.Management.Client.List(w.T.Context(), &list, client.InNamespace(rig.Key(key).Namespace)))
	return list.Items
}

func (w world) awaitHeld(key string, count int) {
	w.T.Helper()
	w.Eventually(fmt.Sprintf("%s to have %d Machines, all held", key, count), func(context.Context) error {
		machines := w.machines(key)
		if len(machines) != count || slices.ContainsFunc(machines, func(m clusterv1.Machine) bool {
			return !metav1.HasAnnotation(m.ObjectMeta, v1alpha1.MachineHoldAnnotation)
		}) {
			return fmt.Errorf("it has %v", machines)
		}
		return nil
	})
}

func (w world) awaitDeletionStage(key, reason, message string) {
	w.T.Helper()
	w.Eventually(key+" to say "+reason, func(context.Context) error {
		clean := meta.FindStatusCondition(w.Record(key).Status.Conditions, v1alpha1.ConditionCleanDeletion)
		if clean == nil || clean.Reason != reason || !strings.Contains(clean.Message, message) {
			return fmt.Errorf("it says %v", clean)
		}
		return nil
	})
}

func (w world) awaitDeletionEvent(key, reason string) {
	w.T.Helper()
	w.Eventually("the event "+reason, func(context.Context) error {
		events := w.List(w.Management, "v1", "Event", client.InNamespace(rig.Key(key).Namespace))
		if !slices.ContainsFunc(events, func(e unstructured.Unstructured) bool { return e.Object["reason"] == reason }) {
			return fmt.Errorf("it is none of %d", len(events))
		}
		return nil
	})
}
