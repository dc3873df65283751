package succession

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

const calicoNode = "calico-node"

// CalicoWorkloads are what Calico's manifests run and its operator takes over. The DaemonSet is first.
func CalicoWorkloads() []inventory.Ref {
	return []inventory.Ref{
		{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: "kube-system", Name: calicoNode},
		{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "kube-system", Name: "calico-kube-controllers"},
		{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "kube-system", Name: "calico-typha"},
	}
}

// Installation finds the object that starts Calico's operator.
func Installation(objects []render.Object) (render.Object, bool) {
	i := slices.IndexFunc(objects, func(o render.Object) bool { return o.Group() == "operator.tigera.io" && o.Kind == "Installation" })
	if i < 0 {
		return render.Object{}, false
	}
	return objects[i], true
}

// Calico is a move from Calico's manifests to its operator.
type Calico struct {
	// Running has the live object for each of CalicoWorkloads, or nil.
	Running []*unstructured.Unstructured
	// Version and Installation are what the add-on would install.
	Version      string
	Installation render.Object
	// Offered is the add-on's version table.
	Offered []v1alpha1.Version
}

// podsOf reads what DaemonSets and Deployments have in common.
func podsOf(object *unstructured.Unstructured) corev1.PodTemplateSpec {
	var common struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &common) // the API server has checked it
	return common.Spec.Template
}

func nodeContainer(daemonSet *unstructured.Unstructured) corev1.Container {
	for _, container := range podsOf(daemonSet).Spec.Containers {
		if container.Name == calicoNode {
			return container
		}
	}
	return corev1.Container{}
}

// CalicoVersion is the tag of calico-node's image, or "".
func CalicoVersion(daemonSet *unstructured.Unstructured) string {
	image, _, _ := strings.Cut(nodeContainer(daemonSet).Image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

// Obstacles lists why the operator would not take the network over, each with what to do.
func (c Calico) Obstacles() []string {
	if len(c.Running) == 0 || c.Running[0] == nil {
		return nil
	}
	node := c.Running[0]
	obstacles := c.versionObstacles(CalicoVersion(node))
	if slices.ContainsFunc(nodeContainer(node).Env, func(v corev1.EnvVar) bool { return v.Name == "DATASTORE_TYPE" && v.Value != "kubernetes" }) {
		obstacles = append(obstacles, "the operator needs DATASTORE_TYPE=kubernetes; move Calico to that datastore first")
	}
	if podsOf(node).Spec.Affinity != nil {
		obstacles = append(obstacles, "the operator refuses the affinity of DaemonSet kube-system/calico-node; remove it first")
	}
	for i, object := range c.Running {
		if unknown := unknownAnnotations(object); len(unknown) > 0 {
			obstacles = append(obstacles, fmt.Sprintf("the operator refuses the annotations %s on %s; remove them first",
				strings.Join(unknown, ", "), CalicoWorkloads()[i].Describe()))
		}
	}
	if c.overridesNetwork() {
		obstacles = append(obstacles, "the operator must detect the running network; give the entry values: {installation: {cni: null, calicoNetwork: null}}")
	}
	return obstacles
}

func (c Calico) versionObstacles(running string) []string {
	current, err := semver.NewVersion(running)
	if err != nil {
		return []string{"the image of DaemonSet kube-system/calico-node shows no version; give it its release's tag first"}
	}
	var newer semver.Collection
	for _, row := range c.Offered {
		if offered, err := semver.NewVersion(row.Version); err == nil && offered.GreaterThan(current) {
			newer = append(newer, offered)
		}
	}
	switch {
	case len(newer) > 0 && len(newer) == len(c.Offered):
		oldest := slices.MinFunc(newer, (*semver.Version).Compare)
		return []string{fmt.Sprintf("the cluster runs Calico %s, and the operator takes over only its own version; upgrade the manifests to %s first", running, oldest.Original())}
	case running != c.Version:
		return []string{fmt.Sprintf("the cluster runs Calico %s, and the operator takes over only its own version; give the entry version: %[1]s", running)}
	}
	return nil
}

func (c Calico) overridesNetwork() bool {
	installation, err := c.Installation.Unstructured()
	if err != nil {
		return false
	}
	spec, _ := installation.Object["spec"].(map[string]any)
	return spec["cni"] != nil || spec["calicoNetwork"] != nil
}

// unknownAnnotations leaves out Kubernetes' own, and the marks that fitout strips.
func unknownAnnotations(object *unstructured.Unstructured) []string {
	if object == nil {
		return nil
	}
	own := slices.DeleteFunc(slices.Collect(maps.Keys(object.GetAnnotations())), inventory.IsDeliveryMark)
	keys := slices.AppendSeq(own, maps.Keys(podsOf(object).Annotations))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		return strings.HasPrefix(key, "kubectl.kubernetes.io/") || key == appsv1.DeprecatedTemplateGeneration || key == "deployment.kubernetes.io/revision"
	})
}
