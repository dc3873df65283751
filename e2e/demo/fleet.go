package main

import (
	"bytes"
	"context"
	"errors"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
)

// troubled is the cluster whose agent cannot apply an add-on.
const troubled = "prod/eu-3"

// smallFleet has each cluster's Kubernetes version. Its namespace is its environment.
var smallFleet = map[types.NamespacedName]string{
	{Namespace: "dev", Name: "sandbox"}: "v1.34.3", {Namespace: "staging", Name: "eu-1"}: "v1.34.3", {Namespace: "staging", Name: "us-1"}: "v1.33.4",
	{Namespace: "prod", Name: "eu-2"}: "v1.33.4", {Namespace: "prod", Name: "eu-3"}: "v1.33.4", {Namespace: "prod", Name: "ap-1"}: "v1.32.9",
}

// serveFleet adds simulated clusters, starts a rollout on them, and serves the web view.
func (d *demo) serveFleet(ctx context.Context, e *example, mirrorURL string) error {
	d.say("Adding %d simulated clusters, for the web view", len(smallFleet))
	simulated, err := d.lab.SimulateClusters(func(delivery lab.Delivery) (outcome lab.Outcome) {
		if delivery.Cluster.String() == troubled && delivery.Labels[v1alpha1.AddonLabel] == "logs" {
			outcome.ApplyError = `admission webhook "policy.example.com" denied the request: ConfigMap logs/logs lacks the label team`
		}
		return outcome
	})
	if err != nil {
		return err
	}
	platform, err := os.ReadFile(d.path("examples", "demo", "platform.yaml"))
	if err != nil {
		return err
	}
	if err := d.lab.Management.Apply(ctx, "", platform); err != nil {
		return err
	}
	for key, version := range smallFleet {
		if err := errors.Join(d.addLike(ctx, e, key, version), simulated.Attach(ctx, key)); err != nil {
			return err
		}
	}
	for key := range smallFleet {
		if err := d.awaitIngress(ctx, key, simulated); err != nil {
			return err
		}
	}
	d.say("Raising the version of ingress")
	if err := d.lab.Management.Apply(ctx, "", bytes.Replace(platform, []byte("ingress, version: v2.4.1"), []byte("ingress, version: v2.5.0"), 1)); err != nil {
		return err
	}
	args := []string{"--cache-dir", d.cacheDir()}
	if d.mirror != "" {
		args = append(args, "--mirror", mirrorURL)
	}
	_, d.webView, err = d.lab.RunUI(ctx, d.fitout, args...)
	return err
}

// addLike creates a Cluster like the example's first.
func (d *demo) addLike(ctx context.Context, e *example, key types.NamespacedName, version string) error {
	like := e.clusters[0].Spec.DeepCopy()
	c := &clusterv1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{"env": key.Namespace}},
		Spec:       clusterv1.ClusterSpec{ClusterNetwork: like.ClusterNetwork, Topology: like.Topology},
	}
	c.Spec.Topology.Version = version
	errs := []error{d.lab.Management.EnsureNamespace(ctx, key.Namespace)}
	for _, object := range e.withParts(c) {
		errs = append(errs, d.lab.Management.Client.Create(ctx, object))
	}
	return errors.Join(errs...)
}

func (d *demo) awaitIngress(ctx context.Context, key types.NamespacedName, simulated *lab.Simulated) error {
	return d.lab.Wait(ctx, "ingress on "+key.String(), func(ctx context.Context) error {
		var record v1alpha1.ClusterAddons
		if err := d.lab.Management.Client.Get(ctx, key, &record); err != nil {
			return err
		}
		// Where Calico is left out, the agent needs a network from elsewhere. It deploys nothing, so it must come after the bootstrap.
		if ccm := record.Status.Addon("aws-ccm"); ccm != nil && ccm.Direct != "" && record.Status.Addon("calico") == nil {
			simulated.Cluster(key).GiveNetwork()
		}
		return notReady(&record.Status, []v1alpha1.Entry{{Name: "ingress"}})
	})
}
