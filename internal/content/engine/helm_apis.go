package engine

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fitout-dev/fitout/internal/core/memo"
)

// apiTable is Kubernetes' own APIs at one minor, each as GROUP/VERSION and as GROUP/VERSION/KIND.
type apiTable struct {
	// served are on by default, and optional are those that a cluster may turn on.
	served, optional []string
}

var apiTables = memo.New[apiTable](32)

// builtinAPIs reads from Kubernetes' types in which release each came and went.
func builtinAPIs(minor int) apiTable {
	table, _ := apiTables.Get(strconv.Itoa(minor), func() (apiTable, error) { return listAPIs(minor), nil })
	return table
}

func listAPIs(minor int) apiTable {
	table := apiTable{served: []string{
		"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/CustomResourceDefinition", "apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService",
	}}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		object := reflect.New(goType).Interface()
		life, dated := object.(interface{ APILifecycleIntroduced() (major, minor int) })
		if _, named := object.(metav1.Object); !named || !dated || kind.Version == runtime.APIVersionInternal {
			continue
		}
		_, since := life.APILifecycleIntroduced()
		if end, ends := object.(interface{ APILifecycleRemoved() (major, minor int) }); ends {
			if _, until := end.APILifecycleRemoved(); minor >= until {
				continue
			}
		}
		// A beta API that is new since 1.24 is off by default, unless it follows one that was on.
		onByDefault := !strings.Contains(kind.Version, "alpha") && (!strings.Contains(kind.Version, "beta") || since < 24 || kind.Group == "flowcontrol.apiserver.k8s.io")
		names := []string{kind.GroupVersion().String(), kind.GroupVersion().String() + "/" + kind.Kind}
		if since <= minor && onByDefault {
			table.served = append(table.served, names...)
		} else if since <= minor {
			table.optional = append(table.optional, names...)
		}
	}
	slices.Sort(table.served)
	table.served = slices.Compact(table.served)
	return table
}

// mayServe reports whether a cluster can have an API that it does not have by default.
func (t apiTable) mayServe(api string) bool {
	group, _, _ := strings.Cut(api, "/")
	return slices.Contains(t.optional, api) || group != "" && group != "v1" && !scheme.Scheme.IsGroupRegistered(group)
}
