//go:build e2e

package operators

import (
	"fmt"
	"os"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// issue has cert-manager's controller report on an Issuer, for which another add-on waits.
func (c cluster) issue() {
	if os.Getenv("CERT_MANAGER_CONTROLLER") == "" {
		c.T.Skip("CERT_MANAGER_CONTROLLER is not set")
	}
	c.Must(c.w.StartAgent(c.T.Context()))
	defer c.w.StopAgent()
	// The webhook does not run, and leaves a namespace with this label alone.
	c.Must(c.w.Apply(c.T.Context(), "", []byte("---\n{apiVersion: v1, kind: Namespace, metadata: {name: pki, labels: {cert-manager.io/disable-validation: 'true'}}}")))
	c.define("cert-manager", `namespace: cert-manager, steps: [{name: main, helm: {repo: "https://charts.jetstack.io", chart: cert-manager, version: v1.21.1}}]`)
	c.define("user", `dependsOn: [issuer], steps: [{name: main, manifests: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: user}}"}]}]`)
	issuer := func(spec string) {
		c.define("issuer", fmt.Sprintf(`dependsOn: [cert-manager], namespace: pki,
  steps: [{name: main, manifests: [{inline: "{%[1]s, metadata: {name: main}, spec: {%[2]s}}"}]}],
  healthChecks: [{%[1]s, namespace: pki, name: main, readyWhen: "self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')"}]`,
			"apiVersion: cert-manager.io/v1, kind: Issuer", spec))
	}
	issuer("ca: {secretName: absent}")
	c.give("own", "name: cert-manager, values: {crds: {enabled: true}}", "name: issuer", "name: user")
	c.awaitMessage("issuer", v1alpha1.StateWaiting, `Issuer pki/main is not ready: Error getting keypair`)
	c.AwaitReason(c.key, "user", v1alpha1.ReasonWaitingForDependency)
	issuer("selfSigned: {}")
	c.AwaitState(c.key, v1alpha1.StateReady, "issuer", "user")
}
