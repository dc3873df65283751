package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

// webhookServer is where the API server finds a manager's webhooks.
type webhookServer struct {
	port    int
	certDir string
	ca      []byte
}

func (w webhookServer) url(path string) *string { return new("https://" + address(w.port) + path) }

func (l *Lab) newWebhookServer(name string) (webhooks webhookServer, err error) {
	webhooks.certDir = l.statePath(name)
	if err = os.Mkdir(webhooks.certDir, 0o700); err == nil {
		webhooks.ca, err = writeCertificate(webhooks.certDir)
	}
	if err == nil {
		webhooks.port, err = l.FreePort()
	}
	return webhooks, err
}

func (l *Lab) startCAPI(ctx context.Context) error {
	l.say("starting Cluster API's manager")
	webhooks, err := l.newWebhookServer("capi")
	if err != nil {
		return err
	}
	if err := l.installConvertedCRDs(ctx, webhooks); err != nil {
		return err
	}
	l.capi.webhooks = webhooks
	if err := l.runCAPIManager(ctx); err != nil {
		return err
	}
	config, err := tools.CAPIConfig(ctx)
	if err != nil {
		return err
	}
	return l.installAdmissionWebhooks(ctx, "capi", config, webhooks)
}

func (l *Lab) installConvertedCRDs(ctx context.Context, webhooks webhookServer) error {
	all, err := capiCRDs(ctx)
	if err != nil {
		return err
	}
	for _, crd := range all {
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ConversionReviewVersions: []string{"v1"},
				ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: webhooks.url("/convert"), CABundle: webhooks.ca},
			},
		}
	}
	return l.Management.InstallCRDs(ctx, all...)
}

// capiManager is Cluster API's manager as it runs now.
type capiManager struct {
	process    *process.Process
	webhooks   webhookServer
	runtimeSDK bool
	starts     int
}

// SetRuntimeSDK restarts Cluster API's manager if that feature gate is to change. It is off at first, as in a default install.
func (l *Lab) SetRuntimeSDK(ctx context.Context, on bool) error {
	if l.capi.runtimeSDK == on {
		return nil
	}
	l.capi.process.Kill()
	l.capi.runtimeSDK = on
	return l.runCAPIManager(ctx)
}

func (l *Lab) runCAPIManager(ctx context.Context) error {
	name, webhooks := "capi", l.capi.webhooks
	if l.capi.starts++; l.capi.starts > 1 {
		name += "-" + strconv.Itoa(l.capi.starts)
	}
	kubeconfig, err := l.Management.kubeconfigFor(CAPIUser)
	if err != nil {
		return err
	}
	probePort, err := l.FreePort()
	if err != nil {
		return err
	}
	l.capi.process, err = l.runComponent(name, l.CAPI.Manager, []string{
		"--webhook-port=" + strconv.Itoa(webhooks.port), "--webhook-cert-dir=" + webhooks.certDir,
		"--health-addr=" + address(probePort), "--diagnostics-address=0", "--insecure-diagnostics",
		"--feature-gates=ClusterTopology=true,RuntimeSDK=" + strconv.FormatBool(l.capi.runtimeSDK),
	}, []string{"KUBECONFIG=" + kubeconfig})
	if err != nil {
		return err
	}
	return l.Wait(ctx, "Cluster API's manager", func(ctx context.Context) error {
		return Probe(ctx, "http://"+address(probePort)+"/readyz")
	})
}

func (l *Lab) installAdmissionWebhooks(ctx context.Context, name, config string, webhooks webhookServer) error {
	text, err := os.ReadFile(filepath.Join(config, "webhook", "manifests.yaml"))
	if err != nil {
		return err
	}
	objects, err := Decode(text)
	if err != nil {
		return err
	}
	for _, object := range objects {
		object.SetName(name + "-" + object.GetName())
		configuration, err := webhooks.redirect(object)
		if err == nil {
			err = l.Management.Client.Create(ctx, configuration)
		}
		if err != nil {
			return fmt.Errorf("install %s: %w", object.GetName(), err)
		}
	}
	return nil
}

// redirect points a webhook configuration at this server instead of a Service.
func (w webhookServer) redirect(object *unstructured.Unstructured) (client.Object, error) {
	redirect := func(config *admissionv1.WebhookClientConfig) {
		*config = admissionv1.WebhookClientConfig{URL: w.url(*config.Service.Path), CABundle: w.ca}
	}
	if object.GetKind() == "MutatingWebhookConfiguration" {
		mutating, err := typed[admissionv1.MutatingWebhookConfiguration](object)
		if err != nil {
			return nil, err
		}
		for i := range mutating.Webhooks {
			redirect(&mutating.Webhooks[i].ClientConfig)
		}
		return mutating, nil
	}
	validating, err := typed[admissionv1.ValidatingWebhookConfiguration](object)
	if err != nil {
		return nil, err
	}
	for i := range validating.Webhooks {
		redirect(&validating.Webhooks[i].ClientConfig)
	}
	return validating, nil
}
