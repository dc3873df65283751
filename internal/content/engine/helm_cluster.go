package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chartutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic" //nolint:depguard // only the interface that Helm's lookup calls

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// assumedKubernetes is what the helm command of this Helm version assumes. The library alone would say 1.20.
const assumedKubernetes = "1.36"

// capabilities is a chart's .Capabilities.
type capabilities struct {
	KubeVersion chartutil.KubeVersion
	APIVersions apiVersions
	HelmVersion any
}

func minorOnly(kubernetes string) bool { return strings.Count(kubernetes, ".") == 1 }

// lastPatch is later than any patch of a minor.
const lastPatch = ".999"

// capabilitiesFor refuses a chart whose kubeVersion the cluster does not meet.
func capabilitiesFor(constraint string, request render.HelmRequest) (capabilities, error) {
	kubernetes := request.Kubernetes
	version, err := semver.NewVersion(cmp.Or(kubernetes, assumedKubernetes))
	if err != nil {
		return capabilities{}, fmt.Errorf("Kubernetes version %q: %w", kubernetes, err)
	}
	major, minor := fmt.Sprint(version.Major()), fmt.Sprint(version.Minor())
	if constraint != "" && kubernetes != "" {
		// Where only the minor is known, a chart that needs a later patch of it may well fit.
		latePatchFits := minorOnly(kubernetes) && chartutil.IsCompatibleRange(constraint, kubernetes+lastPatch)
		if !latePatchFits && !chartutil.IsCompatibleRange(constraint, fmt.Sprintf("v%s.%s.%d", major, minor, version.Patch())) {
			return capabilities{}, fmt.Errorf("it needs Kubernetes %s and the cluster runs %s; choose another chart version", constraint, kubernetes)
		}
	}
	given := capabilities{KubeVersion: chartutil.KubeVersion{Version: "v" + version.String(), Major: major, Minor: minor}, APIVersions: slices.Clone(request.APIs)}
	if !request.AllAPIs {
		given.APIVersions = append(given.APIVersions, builtinAPIs(int(version.Minor())).served...)
	}
	return given, nil
}

// question is an API that a chart asked for in vain, or an object that it looked up.
type question struct {
	api    string
	object inventory.Ref
}

// asked has the questions of the chart that is running, in order. It is global because apiVersions must be
// a plain list for templates, which range over it and copy it. A worker runs one chart at a time anyway.
var asked struct {
	sync.Mutex
	questions []question
}

// noting runs templates and returns their questions.
func noting(run func()) []question {
	asked.Lock()
	defer asked.Unlock()
	asked.questions = nil
	run()
	return asked.questions
}

type apiVersions []string

// Has is called by templates.
func (all apiVersions) Has(api string) bool {
	has := slices.Contains(all, api)
	if !has {
		asked.questions = append(asked.questions, question{api: api})
	}
	return has
}

// knownObjects answers Helm's lookup from a request's objects. Helm calls no method but these.
type knownObjects struct {
	dynamic.NamespaceableResourceInterface
	objects map[inventory.Ref][]byte
	ref     inventory.Ref
}

func (k knownObjects) GetClientFor(apiVersion, kind string) (_ dynamic.NamespaceableResourceInterface, namespaced bool, _ error) {
	k.ref = inventory.Ref{APIVersion: apiVersion, Kind: kind}
	return k, true, nil
}

func (k knownObjects) Namespace(namespace string) dynamic.ResourceInterface {
	k.ref.Namespace = namespace
	return k
}

func (k knownObjects) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	k.ref.Name = name
	asked.questions = append(asked.questions, question{object: k.ref})
	if len(k.objects[k.ref]) == 0 {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(k.objects[k.ref])
}

func (k knownObjects) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	asked.questions = append(asked.questions, question{object: k.ref})
	return &unstructured.UnstructuredList{}, nil
}
