//go:build e2e

package bench

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/fitout-dev/fitout/e2e/rig"
)

const perNamespace = 100

var (
	versions = []string{"v1.34.3", "v1.33.4", "v1.32.9"}
	regions  = []string{"eu-west-1", "us-east-2", "ap-south-1", "eu-central-1", "us-west-2"}
)

// clusterCount is CLUSTERS, if that is set.
func clusterCount(b *testing.B, usual int) int {
	text := cmp.Or(os.Getenv("CLUSTERS"), strconv.Itoa(usual))
	count, err := strconv.Atoi(text)
	if err != nil || count < 20 {
		b.Fatalf("CLUSTERS=%s is not a number of 20 or more", text)
	}
	return count
}

// varied is the i-th cluster. No two have the same pod network.
func varied(i int) rig.Cluster {
	return rig.Cluster{
		Key:     fmt.Sprintf("team-%d/cluster-%d", i/perNamespace, i),
		Class:   "capi-classes/aws-kubeadm-example",
		Labels:  map[string]string{"env": []string{"dev", "prod"}[i%2]},
		Version: versions[i%len(versions)],
		Region:  regions[i%len(regions)],
		PodCIDR: fmt.Sprintf("10.%d.%d.0/22", i/64, i%64*4),
	}
}

// catalogSet gives the class the four built-in add-ons. calico holds further fields of that entry.
func catalogSet(calico string) string {
	return `---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: aws-kubeadm, namespace: capi-classes}
spec:
  clusters: {classes: [{name: aws-kubeadm-example}]}
  addons: [{name: aws-ccm}, {name: aws-ebs-csi}, {name: olm}, {name: calico, ` + calico + `}]
`
}
