package input

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // People's files are still in this version.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const (
	clusterGroup = "cluster.x-k8s.io"
	fleetGroup   = "fleet.cattle.io"
	sveltosGroup = "config.projectsveltos.io"
)

// kindName matches a well-formed kind.
var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// class says how much fitout depends on a kind, and so how strictly it is read.
type class int

const (
	classUnrelated class = iota
	// classProvider is what facts or convert may read: the rest of Cluster API, Fleet and Sveltos.
	classProvider
	// classSource is a ConfigMap or Secret.
	classSource
	classNamespace
	// classCluster is a Cluster or ClusterClass.
	classCluster
	classFitout
)

// essential says that every object of the class affects the result, so a mistake in one is always an error.
func (c class) essential() bool {
	return c == classCluster || c == classFitout
}

// checkedType is a type whose objects must fit a Go type.
type checkedType struct {
	class class
	shape reflect.Type
}

// checkedTypes is keyed by "APIVERSION KIND".
var checkedTypes = map[string]checkedType{
	v1alpha1.GroupVersion.String() + " AddonSet":      {classFitout, reflect.TypeFor[v1alpha1.AddonSet]()},
	v1alpha1.GroupVersion.String() + " Addon":         {classFitout, reflect.TypeFor[v1alpha1.Addon]()},
	v1alpha1.GroupVersion.String() + " ClusterAddons": {classFitout, reflect.TypeFor[v1alpha1.ClusterAddons]()},
	clusterGroup + "/v1beta2 Cluster":                 {classCluster, reflect.TypeFor[clusterv1.Cluster]()},
	clusterGroup + "/v1beta2 ClusterClass":            {classCluster, reflect.TypeFor[clusterv1.ClusterClass]()},
	clusterGroup + "/v1beta1 Cluster":                 {classCluster, reflect.TypeFor[clusterv1beta1.Cluster]()},
	clusterGroup + "/v1beta1 ClusterClass":            {classCluster, reflect.TypeFor[clusterv1beta1.ClusterClass]()},
	"v1 ConfigMap":                                    {classSource, reflect.TypeFor[corev1.ConfigMap]()},
	"v1 Secret":                                       {classSource, reflect.TypeFor[corev1.Secret]()},
	"v1 Namespace":                                    {classNamespace, reflect.TypeFor[corev1.Namespace]()},
}

// goType returns the type that an object must fit, or nil.
func goType(apiVersion, kind string) reflect.Type { return checkedTypes[apiVersion+" "+kind].shape }

// groupOf returns the API group, also where the version was forgotten, as in "cluster.x-k8s.io".
func groupOf(apiVersion string) string {
	group, _, found := strings.Cut(apiVersion, "/")
	if !found && !strings.Contains(group, ".") {
		return ""
	}
	return group
}

// classify returns the class of a type, and a finding if the type looks like a misspelling of one that fitout reads.
func classify(apiVersion, kind string) (class, *finding) {
	if checked, ok := checkedTypes[apiVersion+" "+kind]; ok {
		return checked.class, nil
	}
	if mistake := nearFitout(apiVersion, kind); mistake != nil {
		return classFitout, mistake
	}
	if mistake := nearCluster(apiVersion, kind); mistake != nil {
		return classCluster, mistake
	}
	if mistake := nearCore(apiVersion, kind); mistake != nil {
		return classUnrelated, mistake
	}
	if group := groupOf(apiVersion); inClusterAPI(group) || group == fleetGroup || group == sveltosGroup {
		return classProvider, nil
	}
	return classUnrelated, nil
}

func inClusterAPI(group string) bool {
	return group == clusterGroup || strings.HasSuffix(group, "."+clusterGroup)
}

func nearFitout(apiVersion, kind string) *finding {
	kinds, group := []string{"Addon", "AddonSet", "ClusterAddons"}, groupOf(apiVersion)
	known := slices.Contains(kinds, kind)
	// Other projects have kinds called Addon, so the kind alone decides nothing.
	ours := strings.Contains(strings.ToLower(apiVersion), "fitout") || near(group, v1alpha1.GroupVersion.Group) && (known || !inClusterAPI(group))
	switch {
	case known && (ours || group == "" || inClusterAPI(group)):
		return wrongType("apiVersion", apiVersion, fmt.Sprintf("; did you mean %q?", v1alpha1.GroupVersion))
	case ours:
		return wrongType("kind", kind, hintOrList(kind, kinds))
	}
	return nil
}

func nearCluster(apiVersion, kind string) *finding {
	kinds, group := []string{"Cluster", "ClusterClass"}, groupOf(apiVersion)
	if !slices.Contains(kinds, kind) {
		if _, ok := words.Nearest(kind, kinds); (ok || !kindName.MatchString(kind)) && near(group, clusterGroup) {
			return wrongType("kind", kind, hintOrList(kind, kinds))
		}
		return nil
	}
	versions := []string{clusterGroup + "/v1beta2", clusterGroup + "/v1beta1"}
	switch {
	case apiVersion == clusterGroup+"/v1alpha3", apiVersion == clusterGroup+"/v1alpha4":
		// Old templates are still good for their ClusterResourceSets.
		return &finding{fieldPath{"apiVersion"}, "skipped: Cluster API no longer serves this version; move the object to v1beta2", true}
	case group == "", inClusterAPI(group), near(group, clusterGroup):
		return wrongType("apiVersion", apiVersion, hintOrList(apiVersion, versions))
	}
	return nil
}

// nearCore spots a misspelt ConfigMap, Secret or Namespace. It only warns, since the object may be unrelated.
func nearCore(apiVersion, kind string) *finding {
	var mistake *finding
	for _, meant := range []string{"ConfigMap", "Secret", "Namespace"} {
		if groupOf(apiVersion) == "" && kind == meant {
			mistake = wrongType("apiVersion", apiVersion, `; did you mean "v1"?`)
		} else if apiVersion == "v1" && words.Slip(kind, meant) {
			mistake = wrongType("kind", kind, fmt.Sprintf("; did you mean %q?", meant))
		}
	}
	if mistake != nil {
		mistake.message, mistake.warning = "skipped: "+mistake.message, true
	}
	return mistake
}

func near(word, meant string) bool {
	_, ok := words.Nearest(word, []string{meant})
	return ok || word == meant
}

func wrongType(key, value, next string) *finding {
	if value == "" {
		return &finding{path: fieldPath{key}, message: "is missing" + next}
	}
	return &finding{path: fieldPath{key}, message: fmt.Sprintf("unknown %s %.100q%s", key, value, next)}
}

// hintOrList ends a message with the nearest choice, or with all of them.
func hintOrList(word string, choices []string) string {
	return cmp.Or(words.Hint(word, choices), "; use one of "+strings.Join(choices, ", "))
}

// clusterScoped knows the kinds without a namespace in Kubernetes and in Cluster API's providers.
func clusterScoped(apiVersion, kind string) bool {
	if namespaced, known := (inventory.Ref{APIVersion: apiVersion, Kind: kind}).BuiltinScope(); known {
		return !namespaced
	}
	if groupOf(apiVersion) == "infrastructure."+clusterGroup {
		return kind == "VSphereClusterIdentity" || kind == "OpenStackClusterIdentity" || kind == "VSphereDeploymentZone" ||
			kind == "VSphereFailureDomain" || strings.HasPrefix(kind, "AWSCluster") && strings.HasSuffix(kind, "Identity")
	}
	if groupOf(apiVersion) == sveltosGroup {
		return kind == "ClusterProfile"
	}
	return slices.Contains([]string{"GatewayClass", "VolumeSnapshotClass", "ClusterIssuer", "ExtensionConfig", "GlobalInClusterIPPool"}, kind)
}
