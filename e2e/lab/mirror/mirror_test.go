package mirror_test

import (
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/fitout-dev/fitout/e2e/lab/mirror"
)

func TestServesAnIndexUntilSwitchedOff(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	hello := &chart.Chart{Metadata: &chart.Metadata{APIVersion: "v2", Name: "hello", Version: "1.0.0"}}
	g.Expect(chartutil.Save(hello, dir)).To(BeARegularFile())
	server, err := mirror.Start(dir)
	g.Expect(err).NotTo(HaveOccurred())
	defer server.Close()
	expect := func(path string, want OmegaMatcher) {
		response, err := http.Get(server.URL + path)
		g.Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		g.Expect(response).To(want)
	}

	expect("/index.yaml", HaveHTTPBody(ContainSubstring(server.URL+"/hello-1.0.0.tgz")))
	server.SetFault(mirror.Down)
	expect("/hello-1.0.0.tgz", HaveHTTPStatus(http.StatusServiceUnavailable))
	server.SetFault("")
	expect("/hello-1.0.0.tgz", HaveHTTPStatus(http.StatusOK))
	g.Expect(server.Requests()).To(HaveLen(3))
}
