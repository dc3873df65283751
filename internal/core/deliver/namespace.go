package deliver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Deleting a Namespace deletes all that is in it, so an uninstall does that last, and only to an empty one.

// kept reports an add-on that is no longer managed, and deletes the Namespaces that its uninstall left once they are empty.
func (a *addon) kept() *stop {
	if len(a.Releases) > 0 || len(a.Leaving) == 0 {
		return stopf(v1alpha1.StateKept, v1alpha1.ReasonNotSelected, "no set gives it any more; its objects stay on the cluster, unmanaged")
	}
	// A look takes a request for every kind, so it is repeated less often as time goes on.
	first, _ := a.since("in use")
	last, looked := a.since("looked")
	pause := min(max(last.Sub(first)/4, 5*time.Second), 10*time.Minute)
	if looked && !a.ideal && a.before.Reason == v1alpha1.ReasonNamespaceInUse && a.until(last.Add(pause)) {
		return a.asBefore()
	}
	a.setTimer("looked", a.Now)
	a.recheck(pause)
	inUse, why, stopped := a.clearNamespaces(inventory.ParseAll(a.Leaving))
	if stopped == nil {
		a.Leaving = with(nil, inUse)
	}
	return cmp.Or(stopped, why)
}

// clearNamespaces deletes those of the add-on's Namespaces that are empty. Once they are gone it returns the others, and why they stay.
func (a *addon) clearNamespaces(namespaces []inventory.Ref) (inUse []inventory.Ref, why, stopped *stop) {
	if !a.ideal {
		namespaces, stopped = a.deletable(namespaces)
	}
	var others claims
	if stopped == nil && len(namespaces) > 0 {
		others, stopped = a.othersClaims(true)
	}
	if stopped != nil {
		return nil, nil, stopped
	}
	var empty []inventory.Ref
	var causes, waitsFor []string
	for _, namespace := range namespaces {
		tenants := others.in(namespace.Name)
		held, problem := a.occupants(namespace.Name, tenants)
		if problem != nil {
			return nil, nil, problem
		}
		if waitsFor = append(waitsFor, tenants...); len(held) == 0 {
			empty = append(empty, namespace)
		} else {
			inUse, causes = append(inUse, namespace), append(causes, namespace.Describe()+" stays, because it holds "+words.Some(held))
		}
	}
	why = removing("uninstalled")
	if len(inUse) > 0 {
		why = stopf(v1alpha1.StateKept, v1alpha1.ReasonNamespaceInUse, "it is uninstalled, and %s", strings.Join(causes, ", and ")).
			then("it is deleted once it is empty, unless you annotate it with %s=%s", inventory.PolicyAnnotation, inventory.Keep)
		why.waitsFor = sets.List(sets.New(waitsFor...))
	}
	return inUse, why, a.awaitGone(empty, true)
}

// in names the add-ons that have a Namespace, or anything in it.
func (c claims) in(namespace string) []string {
	names := sets.New[string]()
	for _, named := range c {
		for _, other := range named {
			if other.Namespace == namespace || other.IsNamespace() && other.Name == namespace {
				names.Insert(other.addon)
			}
		}
	}
	return sets.List(names)
}

// occupants names what would be lost with a Namespace.
func (a *addon) occupants(namespace string, addons []string) (names []string, stopped *stop) {
	if len(addons) > 0 {
		return []string{"the add-on " + strings.Join(addons, " and the add-on ")}, nil
	}
	if err := a.Workload.Contents[namespace].Err; err != nil {
		return []string{fmt.Sprintf("what cannot be listed (%v)", err)}, nil
	}
	contents, stopped := lookUp(a.pass, a.Workload.Contents, namespace, &a.Needs.Contents)
	for _, object := range contents {
		if !a.isLitter(object) {
			names = append(names, object.Kind+" "+object.Name)
		}
	}
	slices.Sort(names)
	return names, stopped
}

func inEveryNamespace(kind, name string) bool {
	return kind == "v1 ServiceAccount" && name == "default" || kind == "v1 ConfigMap" && name == "kube-root-ca.crt"
}

// isLitter reports whether an object is Kubernetes' own, or goes anyway with the add-on or with its owners.
func (a *addon) isLitter(object metav1.PartialObjectMetadata) bool {
	switch kind := object.APIVersion + " " + object.Kind; {
	case object.DeletionTimestamp != nil, kind == "v1 Endpoints", inEveryNamespace(kind, object.Name):
		return true
	case kind == "v1 Secret" && object.Labels["owner"] == "helm":
		return slices.ContainsFunc(a.Releases, func(r v1alpha1.Release) bool {
			return r.Namespace == object.Namespace && r.Name == object.Labels["name"]
		})
	}
	// An owner in the same Namespace is in the list itself if it still exists.
	return len(object.OwnerReferences) > 0 && !slices.ContainsFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool {
		ref := inventory.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name}
		namespaced, _ := ref.BuiltinScope()
		return !namespaced && (a.wasFound(ref) || ref.IsCRD() || !slices.ContainsFunc(inventory.Of(a.Releases...), ref.Is))
	})
}
