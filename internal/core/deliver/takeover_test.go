package deliver_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func TestWhatCiliumTakesOver(t *testing.T) {
	sources := fixture.Folder(t, testdata.Mirror(t))
	previewer := preview.New(engine.Local(), sources)
	const pool = "{ipam: {operator: {clusterPoolIPv4PodCIDRList: [10.1.0.0/16]}}}"
	for name, c := range map[string]struct{ version, values, other, entry, says string }{
		"the minor before":       {version: "1.18.12", values: pool, entry: "adopt: true"},
		"nothing without adopt":  {version: "1.18.12", values: pool, says: "set adopt: true"},
		"not two minors before":  {version: "1.17.18", values: pool, entry: "adopt: true, prune: true", says: "pin 1.18.12 for this cluster"},
		"those by a pin":         {version: "1.17.18", values: pool, entry: "adopt: true, version: 1.18.12"},
		"not a later minor":      {version: "1.20.0", values: pool, entry: "adopt: true", says: "would be a downgrade"},
		"not another pool":       {version: "1.19.6", values: "{}", entry: "adopt: true", says: "/data/cluster-pool-ipv4-cidr=10.0.0.0/8"},
		"that with consent":      {version: "1.19.6", values: "{}", entry: "adopt: true, prune: true"},
		"not another IPAM":       {version: "1.19.6", values: "{ipam: {mode: kubernetes}}", entry: "adopt: true", says: "/data/ipam=kubernetes"},
		"that with equal values": {version: "1.19.6", values: "{ipam: {mode: kubernetes}}", entry: "adopt: true, values: {ipam: {mode: kubernetes}}"},
		"not Multus's place":     {version: "1.19.6", values: "{cni: {exclusive: false}, " + pool[1:], entry: "adopt: true", says: "/data/cni-exclusive=false"},
		"not another datapath":   {version: "1.19.6", values: "{bpf: {datapathMode: netkit}, " + pool[1:], entry: "adopt: true", says: "/data/datapath-mode=netkit"},
		"not an audit of policy": {version: "1.19.6", values: "{policyAuditMode: true, " + pool[1:], entry: "adopt: true", says: "/data/policy-audit-mode=true"},
		"1.19 by a pin of 1.20":  {version: "1.19.6", values: pool, entry: "adopt: true, version: 1.20.0"},
		"never Calico":           {other: "DaemonSet calico-system/calico-node", entry: "adopt: true, prune: true", says: "calico-system/calico-node shows"},
		"never Flannel":          {other: "DaemonSet kube-flannel/kube-flannel-ds", says: "kube-flannel-ds shows"},
	} {
		t.Run(name, func(t *testing.T) {
			g, w, live := NewWithT(t), newWorld(t), map[inventory.Ref]*unstructured.Unstructured{}
			if c.other != "" {
				w.objects[ref(c.other)] = &object{foreign: true}
			} else {
				_, releases := fixture.Rendered(t, sources, fixture.Set("{name: old, values: "+c.values+"}"),
					fixture.Addon("old", "namespace: kube-system, steps: [{name: a, releaseName: cilium, helm: {repo: 'https://helm.cilium.io', chart: cilium, version: "+c.version+"}}]"))
				for _, o := range releases[0].Objects {
					var err error
					live[o.Ref], err = o.Unstructured()
					g.Expect(err).To(Succeed())
				}
			}
			w.previewer, w.set, w.agentSeen = previewer, fixture.World(t, fixture.Set("{name: cilium, "+c.entry+"}")).Sets[0], w.now
			snapshot := w.snapshot()
			decision := deliver.Resolve(&snapshot, func(s *deliver.Snapshot, needs deliver.Needs) {
				w.supply(s, needs)
				for _, r := range only(slices.Concat(needs.Objects...), func(r inventory.Ref) bool { return live[r] != nil }) {
					s.Workload.Objects = deliver.Answered(s.Workload.Objects, r, live[r], nil)
				}
			})
			decided := decision.Addons[0]
			if c.says == "" {
				g.Expect(decided.Writes).To(ContainElement(BeAssignableToTypeOf(deliver.Put{})), decided.Message)
				if record := decision.Record.Addons[0]; record.Version != c.version {
					g.Expect(record.StepsFrom).To(Equal("v"+c.version), "the next step counts from what ran, until this one is ready")
				}
				return
			}
			g.Expect(decided.Writes).To(BeEmpty())
			g.Expect(decided.Reason).To(BeEquivalentTo(v1alpha1.ReasonAdoptionBlocked))
			g.Expect(decided.Message).To(ContainSubstring(c.says))
		})
	}
}
