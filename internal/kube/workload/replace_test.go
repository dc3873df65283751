package workload

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func connect(t *testing.T, server *lab.Server) *Client {
	kubeconfig, err := os.ReadFile(server.Kubeconfig)
	NewWithT(t).Expect(err).To(Succeed())
	client, err := NewClient(kubeconfig)
	NewWithT(t).Expect(err).To(Succeed())
	return client
}

// overtaking acts between a client's read and its write.
type overtaking struct {
	next http.RoundTripper
	act  func()
}

func (o overtaking) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		o.act()
	}
	return o.next.RoundTrip(request)
}

// The manager may be installing the very objects that migrate tries out.
func TestARehearsalThatIsOvertakenLooksAgain(t *testing.T) {
	g, server := NewWithT(t), testenv.Start(t)
	text := func(value string) []byte {
		return fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"by":%q}}`, value)
	}
	object := render.Object{Ref: inventory.Parse("v1 ConfigMap default/a"), JSON: text("rehearsal")}
	rehearse := func(meanwhile func() error) Rehearsal {
		client := connect(t, server)
		client.http.Transport = overtaking{client.http.Transport, sync.OnceFunc(func() { g.Expect(meanwhile()).To(Succeed()) })}
		rehearsal, err := client.Rehearse(t.Context(), object)
		g.Expect(err).To(Succeed())
		return rehearsal
	}
	var seen Rehearsal
	for _, change := range []string{"creator", "editor"} {
		seen = rehearse(func() error { return server.Apply(t.Context(), "default", text(change)) })
		g.Expect(seen.Live.Object["data"]).To(HaveKeyWithValue("by", change))
		g.Expect(seen.After.Object["data"]).To(HaveKeyWithValue("by", "rehearsal"))
	}
	g.Expect(rehearse(func() error { return server.Client.Delete(t.Context(), seen.Live) })).To(Equal(Rehearsal{Served: true}))
}
