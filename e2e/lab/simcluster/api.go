package simcluster

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

const (
	cloudController = "/apis/apps/v1/namespaces/kube-system/daemonsets/aws-cloud-controller-manager"
	calicoNode      = "/apis/apps/v1/namespaces/calico-system/daemonsets/calico-node"
	crds            = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	calicoStatus    = "/apis/operator.tigera.io/v1/tigerastatuses/calico"
	installation    = "/apis/operator.tigera.io/v1/installations/default"
)

type resource = metav1.APIResource

// object is what is kept of an object: a thousand copies of Calico's CRDs would fill the memory.
type object struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   json.RawMessage   `json:"status,omitempty"`
}

// posted is the part of a request's body that the simulation reads.
type posted struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Group, Scope string
		Names        struct{ Kind, Plural string }
		Versions     []struct{ Name string }
	} `json:"spec"`
}

// builtin lists Kubernetes' own resources by group and version.
var builtin = sync.OnceValue(func() map[string][]resource {
	all := map[string][]resource{"apiextensions.k8s.io/v1": {{Name: "customresourcedefinitions", Kind: "CustomResourceDefinition"}}}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if scheme.Scheme.Recognizes(kind.GroupVersion().WithKind(kind.Kind + "List")) {
			version := kind.GroupVersion().String()
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			namespaced, _ := inventory.Ref{APIVersion: version, Kind: kind.Kind}.BuiltinScope()
			all[version] = append(all[version], resource{Name: plural.Resource, Kind: kind.Kind, Namespaced: namespaced})
		}
	}
	return all
})

func (c *Cluster) serve(w http.ResponseWriter, r *http.Request, at string) {
	w.Header().Set("Content-Type", "application/json")
	var sent posted
	body, err := io.ReadAll(r.Body)
	// Another kind's spec may have a field of the same name and another type.
	if err == nil && len(body) > 0 {
		if err = json.Unmarshal(body, &sent); errors.As(err, new(*json.UnmarshalTypeError)) {
			err = nil
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	hadNetwork := c.hasNetwork()
	answer, refusal := c.answer(r.Method, at, sent)
	gotNetwork := !hadNetwork && c.hasNetwork()
	c.mu.Unlock()
	if gotNetwork {
		c.server.onNetwork(c.key)
	}
	// Writing fails only if the client has gone.
	switch {
	case refusal != nil:
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
	case r.Method == http.MethodPost && !strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata"):
		_, _ = w.Write(body) // as large as a real answer, so that reading it costs as much
	default:
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func (c *Cluster) answer(method, at string, sent posted) (any, *apierrors.StatusError) {
	version := strings.TrimPrefix(strings.TrimPrefix(at, "/api/"), "/apis/")
	found := c.objects[at]
	switch resources := slices.Concat(builtin()[version], c.custom[version]); {
	case at == "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}, nil
	case len(resources) > 0:
		return metav1.APIResourceList{GroupVersion: version, APIResources: resources}, nil
	case method == http.MethodPost:
		return c.create(at+"/"+sent.Metadata.Name, sent)
	case at == crds:
		return c.table(at), nil
	case at == "/api/v1/nodes":
		return json.RawMessage(`{"apiVersion": "v1", "kind": "NodeList", "items": [{"metadata": {"name": "simulated"}, "spec": {"providerID": "aws:///simulated"}}]}`), nil
	case at == calicoStatus && c.objects[installation] != nil:
		return json.RawMessage(`{"apiVersion": "operator.tigera.io/v1", "kind": "TigeraStatus", "status": {"conditions": [{"type": "Available", "status": "True"}]}}`), nil
	case path.Base(at) == "secrets":
		return metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}, nil
	case found == nil && method == http.MethodPatch && sent.Kind != "": // only an apply names the kind
		return c.create(at, sent)
	case found == nil:
		return nil, apierrors.NewNotFound(schema.GroupResource{}, at)
	case method == http.MethodPatch:
		found.Metadata.Labels = labels.Merge(found.Metadata.Labels, sent.Metadata.Labels)
		found.Metadata.Annotations = labels.Merge(found.Metadata.Annotations, sent.Metadata.Annotations)
	case method == http.MethodDelete:
		delete(c.objects, at)
	}
	return *found, nil
}

// StartOLM makes what OLM's health check looks for. Only an agent would deliver that, and a simulated one deploys nothing.
func (c *Cluster) StartOLM() {
	const version, kind = "operators.coreos.com/v1alpha1", "ClusterServiceVersion"
	c.mu.Lock()
	defer c.mu.Unlock()
	c.custom[version] = []resource{{Name: "clusterserviceversions", Kind: kind, Namespaced: true}}
	c.objects["/apis/"+version+"/namespaces/olm/clusterserviceversions/packageserver"] = &object{
		TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind}, Status: json.RawMessage(`{"phase": "Succeeded"}`),
	}
}

// table names the objects under a path.
func (c *Cluster) table(at string) metav1.Table {
	table := metav1.Table{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"}, ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name", Format: "name"}}}
	for key := range c.objects {
		if name, ok := strings.CutPrefix(key, at+"/"); ok {
			table.Rows = append(table.Rows, metav1.TableRow{Cells: []any{name}})
		}
	}
	return table
}

func (c *Cluster) create(at string, sent posted) (any, *apierrors.StatusError) {
	if c.objects[at] != nil {
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{}, at)
	}
	created := &object{TypeMeta: sent.TypeMeta, Metadata: sent.Metadata}
	created.Metadata.UID, created.Metadata.Generation = uuid.NewUUID(), 1
	c.objects[at] = created
	switch {
	case sent.Kind == "DaemonSet":
		created.Status = json.RawMessage(`{"observedGeneration": 1, "desiredNumberScheduled": 3, "currentNumberScheduled": 3,
			"updatedNumberScheduled": 3, "numberAvailable": 3, "numberReady": 3}`)
	case sent.Kind == "CustomResourceDefinition":
		for _, served := range sent.Spec.Versions {
			version := sent.Spec.Group + "/" + served.Name
			c.custom[version] = append(c.custom[version], resource{Name: sent.Spec.Names.Plural, Kind: sent.Spec.Names.Kind, Namespaced: sent.Spec.Scope == "Namespaced"})
		}
	case at == installation:
		// This is what Calico's operator would make. It may be there from an earlier Installation.
		_, _ = c.create(calicoNode, posted{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
			Metadata: metav1.ObjectMeta{Namespace: "calico-system", Name: "calico-node"},
		})
	}
	return *created, nil
}
