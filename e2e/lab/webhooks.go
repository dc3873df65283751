package lab

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/memo"
)

const certManagerController = "cert-manager-controller"

// selfSigned has, by host, the certificates of the Services whose Pods would make their own.
var selfSigned = memo.New[keyPair](64)

type keyPair struct {
	tls.Certificate
	pem []byte
}

func selfSignedFor(host string) (keyPair, error) {
	return selfSigned.Get(host, func() (keyPair, error) {
		certificate, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
		if err != nil {
			return keyPair{}, err
		}
		pair, err := tls.X509KeyPair(certificate, key)
		return keyPair{pair, certificate}, err
	})
}

// injectCAs gives a caBundle to each webhook that has none, as cert-manager's cainjector and ingress-nginx's hook Job do.
func injectCAs(sim *simulator) {
	for _, resource := range []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"} {
		sim.follow(registrationv1.SchemeGroupVersion.WithResource(resource), "", func(ctx context.Context, object *unstructured.Unstructured) error {
			webhooks, _ := object.Object["webhooks"].([]any)
			changed := false
			for _, webhook := range webhooks {
				config := webhook.(map[string]any)["clientConfig"].(map[string]any) // the API server has validated it
				service, ok := config["service"].(map[string]any)
				if !ok || config["caBundle"] != nil {
					continue
				}
				pair, err := selfSignedFor(service["name"].(string) + "." + service["namespace"].(string) + ".svc")
				if err != nil {
					return err
				}
				config["caBundle"], changed = base64.StdEncoding.EncodeToString(pair.pem), true
			}
			if !changed {
				return nil
			}
			return client.IgnoreNotFound(sim.client.Update(ctx, object))
		}).start()
	}
}

// admit answers for every admission webhook, and allows everything.
func admit(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil {
		http.NotFound(w, r)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // it fails only if the client has gone
}

// readyIssuers stands in for cert-manager's controller: while its Pod runs, each new ClusterIssuer becomes Ready.
func (k *kubelets) readyIssuers() {
	resource := schema.GroupVersionResource{Group: "cert-manager.io", Version: "v1", Resource: "clusterissuers"}
	k.whenServed(resource, k.follow(resource, "", func(ctx context.Context, issuer *unstructured.Unstructured) error {
		if issuer.Object["status"] != nil || !k.runs(certManagerController, "") {
			return nil
		}
		ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Simulated", LastTransitionTime: metav1.Now()}
		return client.IgnoreNotFound(mergeStatus(ctx, k.client, issuer, map[string][]metav1.Condition{"conditions": {ready}}))
	}))
}
