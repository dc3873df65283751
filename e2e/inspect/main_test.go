//go:build e2e

// Package inspect tests diff --live and status against a running manager and real Fleet, with simulated agents.
package inspect

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// world is the lab, and what steers its agents.
type world struct {
	workload *lab.Workload
	// silenced stops the agent of prod/silent, and breaking makes each new delivery of the add-on web fail.
	silenced, breaking atomic.Bool
}

func TestInspect(t *testing.T) {
	r := rig.Start(t, rig.Options{})
	w := &world{workload: r.NewWorkload(lab.WorkloadOptions{Name: "shared"})}
	_, err := r.SimulateAgents(
		func(cluster types.NamespacedName) bool { return cluster.Name != "silent" || !w.silenced.Load() },
		func(d lab.Delivery) lab.Outcome {
			if d.Labels[v1alpha1.AddonLabel] == "web" && w.breaking.Load() && d.Cluster.Name == "canary" {
				return lab.Outcome{ApplyError: "admission webhook denied the request"}
			}
			return lab.Outcome{}
		})
	r.Must(err)

	// Both mostly wait, so they run together whatever -parallel says.
	diffed := make(chan bool)
	go func() { diffed <- t.Run("diff", func(t *testing.T) { diffPredicts(t, r.In(t), w) }) }()
	t.Run("status", func(t *testing.T) { statusNamesCauses(t, r.In(t), w) })
	<-diffed
	t.Run("no manager", func(t *testing.T) { statusIsStale(r.In(t)) })
}

// addon is an Addon with one ConfigMap for each step. more is added to its spec.
func addon(name, more string, steps ...string) string {
	text := fmt.Sprintf("---\napiVersion: fitout.cluster.x-k8s.io/v1alpha1\nkind: Addon\nmetadata: {name: %s, namespace: NS}\nspec:\n  values: {level: 1}\n  %s\n  steps:\n", name, more)
	for _, step := range steps {
		text += fmt.Sprintf(`    - name: %[2]s
      manifests:
        - template: true
          inline: |
            {apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s-%[2]s}, data: {level: "{{ .Values.level }}" } }
`, name, step)
	}
	return text
}

// set is an AddonSet for the clusters that have a label of its name.
func set(name, entries, rollout string) string {
	return fmt.Sprintf(`---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: %[1]s, namespace: NS}
spec:
  clusters: {selector: {matchLabels: {%[1]s: "yes"}}}
  addons: [%[2]s]
  rollout: {%[3]s}
`, name, entries, rollout)
}

func cluster(key string, labels ...string) rig.Cluster {
	c := rig.Cluster{Key: key, Labels: map[string]string{}}
	for _, label := range labels {
		c.Labels[label] = "yes"
	}
	return c
}

func in(namespace string, documents ...string) string {
	return strings.ReplaceAll(strings.Join(documents, ""), "namespace: NS", "namespace: "+namespace)
}

// expect runs fitout, and wants an exit code and some texts in what it prints.
func expect(r *rig.Rig, code int, stdin, command string, texts ...string) rig.Output {
	r.T.Helper()
	out := r.Fitout(stdin, strings.Fields(command)...)
	r.T.Logf("$ fitout %s\n%s%s", command, out.Stdout, out.Stderr)
	if out.Code != code {
		r.T.Errorf("fitout %s: exit code %d, want %d", command, out.Code, code)
	}
	for _, text := range texts {
		if !strings.Contains(out.Stdout+out.Stderr, text) {
			r.T.Errorf("fitout %s does not say %q", command, text)
		}
	}
	return out
}
