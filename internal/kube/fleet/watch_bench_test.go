//go:build unix

package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// BenchmarkWatchEvent gives the cost of one change of an object's status, beside that of client-go's own typed informer.
func BenchmarkWatchEvent(b *testing.B) {
	for _, c := range []struct {
		name, resource, text string
		example              runtime.Object
	}{
		{"large Bundle", "bundles", sampleBundle(170_000), &fleetapi.Bundle{}},
		{"small Bundle", "bundles", sampleBundle(3_000), &fleetapi.Bundle{}},
		{"BundleDeployment", "bundledeployments", sampleDeployment(), &fleetapi.BundleDeployment{}},
		{"Cluster", "clusters", sampleCluster(), &fleetapi.Cluster{}},
	} {
		b.Run(c.name+"/fitout", func(b *testing.B) {
			config := repeating(b, c.text)
			client, err := NewClient(config)
			NewWithT(b).Expect(err).To(Succeed())
			clusters, err := NewClusters(config)
			NewWithT(b).Expect(err).To(Succeed())
			measure(b, map[string]cache.SharedIndexInformer{
				"bundles": client.written[KindBundle].informer, "bundledeployments": client.deployments.informer, "clusters": clusters.clusters.informer,
			}[c.resource])
		})
		b.Run(c.name+"/client-go", func(b *testing.B) {
			g, scheme, config := NewWithT(b), runtime.NewScheme(), repeating(b, c.text)
			g.Expect(fleetapi.AddToScheme(scheme)).To(Succeed())
			config.GroupVersion, config.NegotiatedSerializer = &GroupVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
			client, err := rest.RESTClientFor(config)
			g.Expect(err).To(Succeed())
			measure(b, cache.NewSharedIndexInformer(pagedListWatch{cache.NewListWatchFromClient(client, c.resource, "", fields.Everything())}, c.example, 0, nil))
		})
	}
}

// measure runs an informer until it has seen b.N events.
func measure(b *testing.B, informer cache.SharedIndexInformer) {
	ctx, stop := context.WithTimeout(b.Context(), time.Minute)
	defer stop()
	var seen atomic.Int64
	count := func(any) {
		if seen.Add(1) == int64(b.N) {
			stop()
		}
	}
	NewWithT(b).Expect(informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: count, UpdateFunc: func(_, after any) { count(after) }})).Error().To(Succeed())
	cpu := func() int64 {
		var usage syscall.Rusage
		NewWithT(b).Expect(syscall.Getrusage(syscall.RUSAGE_SELF, &usage)).To(Succeed())
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	b.ResetTimer()
	before := cpu()
	informer.RunWithContext(ctx)
	b.ReportMetric(float64(cpu()-before)/1000/float64(b.N), "cpu-µs/op")
	NewWithT(b).Expect(seen.Load()).To(BeEquivalentTo(b.N))
}

type transport func(*http.Request) io.Reader

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(t(request))}, nil
}

// repeating stands for an API server that lists nothing and then reports b.N changes of one object.
func repeating(b *testing.B, object string) *rest.Config {
	var event bytes.Buffer
	NewWithT(b).Expect(json.Compact(&event, []byte(`{"type":"MODIFIED","object":`+object+`}`))).To(Succeed())
	head, tail, _ := strings.Cut(event.String()+"\n", "VERSION")
	return &rest.Config{Host: "http://fleet.invalid", Transport: transport(func(request *http.Request) io.Reader {
		if !request.URL.Query().Has("watch") {
			kind := map[string]string{"bundles": "Bundle", "bundledeployments": "BundleDeployment", "clusters": "Cluster"}[path.Base(request.URL.Path)]
			return strings.NewReader(`{"apiVersion":"fleet.cattle.io/v1alpha1","kind":"` + kind + `List","metadata":{"resourceVersion":"1"},"items":[]}`)
		}
		var parts []io.Reader
		for i := range b.N {
			parts = append(parts, strings.NewReader(fmt.Sprint(head, i+2)), strings.NewReader(tail))
		}
		open, end := io.Pipe()
		context.AfterFunc(request.Context(), func() { _ = end.Close() })
		return io.MultiReader(append(parts, open)...)
	})}
}

// several repeats an item, with its number in place of #.
func several(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func sample(kind, ownedSpec, spec, status string) string {
	return `{"apiVersion":"fleet.cattle.io/v1alpha1","kind":"` + kind + `","metadata":{"resourceVersion":"VERSION","namespace":"prod","name":"app","uid":"1","generation":2,
		"labels":{` + several(8, `"example.com/label-#":"0123456789abcdef"`) + `},"annotations":{` + several(4, `"fitout.cluster.x-k8s.io/note-#":"0123456789abcdef"`) + `},
		"managedFields":[
			{"manager":"fitout","operation":"Apply","time":"2026-01-01T00:00:00Z","fieldsV1":{"f:metadata":{"f:labels":{` + several(8, `"f:example.com/label-#":{}`) + `}},"f:spec":{` + ownedSpec + `}}},
			{"manager":"fleet","operation":"Update","subresource":"status","time":"2026-01-01T00:00:00Z","fieldsV1":{"f:status":{` + several(40, `"f:statusField#":{}`) + `}}}]},
		"spec":{` + spec + `},"status":{` + status + `,"conditions":[` + several(4, `{"type":"Type#","status":"True","lastUpdateTime":"2026-01-01T00:00:00Z"}`) + `]}}`
}

func sampleBundle(size int) string {
	return sample("Bundle", several(12, `"f:field#":{}`), `"defaultNamespace":"olm","keepResources":true,"helm":{"releaseName":"olm","takeOwnership":true},
		"resources":[{"name":"manifests.yaml","encoding":"base64+gz","content":"`+strings.Repeat("H4sIAAAA+/", size/10)+`"}],"targets":[{"clusterName":"c"}]`,
		`"summary":{"ready":1,"desiredReady":1},"display":{"readyClusters":"1/1"}`)
}

func sampleDeployment() string {
	options := `{"defaultNamespace":"olm","helm":{"releaseName":"olm","values":{` + several(10, `"key#":{"enabled":true,"name":"value"}`) + `}}}`
	return sample("BundleDeployment", several(60, `"f:field#":{}`), `"deploymentID":"s-1","stagedDeploymentID":"s-1","options":`+options+`,"stagedOptions":`+options,
		`"appliedDeploymentID":"s-1","ready":true,"resources":[`+several(15, `{"apiVersion":"apps/v1","kind":"Deployment","namespace":"olm","name":"app-#","createdAt":"2026-01-01T00:00:00Z"}`)+`]`)
}

func sampleCluster() string {
	return sample("Cluster", `"f:hostNetwork":{},"f:templateValues":{"f:Cluster":{`+several(40, `"f:key#":{".":{},"f:enabled":{},"f:name":{}}`)+`}}`,
		`"hostNetwork":true,"kubeConfigSecret":"c-kubeconfig","agentTolerations":[`+several(9, `{"key":"node.kubernetes.io/taint-#","operator":"Exists"}`)+`],
		"templateValues":{"Cluster":{`+several(40, `"key#":{"enabled":true,"name":"some value"}`)+`}}`,
		`"namespace":"cluster-prod-c","agent":{"lastSeen":"2026-01-01T00:00:00Z"},"summary":{"ready":7,"desiredReady":7}`)
}
