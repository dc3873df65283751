package bundle

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Kind is that of a Bundle.
var Kind = fleetapi.SchemeGroupVersion.WithKind("Bundle")

// spec is a Bundle's, from Fleet 0.12 to 0.16.
type spec struct {
	fleetapi.BundleSpec `json:",inline"`
	// HelmOpOptions is HelmAppOptions from Fleet 0.13.
	HelmOpOptions *struct{} `json:"helmOpOptions"`
	// ValuesHash says that the values are in the Secret of the Bundle's name.
	ValuesHash          string     `json:"valuesHash"`
	DownstreamResources []struct{} `json:"downstreamResources"`
}

// Read returns the content of a Bundle. secret reads from the Bundle's namespace, and gives nil for one that does not exist.
func Read(object *unstructured.Unstructured, secret func(name string) (map[string][]byte, error)) (*revision.SourceBundle, error) {
	var bundle struct {
		Spec   spec
		Status struct {
			ObservedGeneration int64
			Summary            struct{ DesiredReady int }
		}
	}
	text, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &bundle)
	}
	s := bundle.Spec
	switch _, own := object.GetLabels()[v1alpha1.ClusterNamespaceLabel]; {
	case err != nil:
		return nil, fmt.Errorf("it cannot be decoded: %w; correct that field", err)
	case own:
		return nil, errors.New("fitout wrote it for a cluster; name a Bundle that a GitRepo makes")
	case s.HelmOpOptions != nil || s.HelmAppOptions != nil:
		return nil, errors.New("a HelmOp or HelmApp made it, so it holds no chart; use a helm step")
	case s.ContentsID != "":
		return nil, errors.New("its files are in OCI storage, which fitout cannot read; have its GitRepo store them in the Bundle")
	}
	files, err := Decode(s.Resources)
	if err != nil {
		return nil, err
	}
	secretValues, err := s.loadValues(object.GetName(), secret)
	if err != nil {
		return nil, err
	}
	source, err := s.content(files, false)
	if err != nil {
		return nil, err
	}
	source.SecretValues = secretValues && source.Values != nil
	switch status := bundle.Status; {
	case status.Summary.DesiredReady > 0:
		source.Targeting = "it also targets " + words.Count(status.Summary.DesiredReady, "cluster") + " itself" + untarget
	case status.ObservedGeneration == 0 && s.mayTarget():
		source.Targeting = mayTarget
	}
	return source, nil
}

const (
	untarget  = ", where Fleet applies each commit at once and can take fitout's objects; make it target no cluster"
	mayTarget = "it may also target clusters itself" + untarget
)

// loadValues puts back the values that Fleet has moved into a Secret. Fleet writes that after the Bundle, so for a moment it is stale.
func (s *spec) loadValues(name string, secret func(string) (map[string][]byte, error)) (bool, error) {
	if s.ValuesHash == "" {
		return false, nil
	}
	data, err := secret(name)
	if err != nil {
		return false, err
	}
	encoded, _ := json.Marshal(data) // bytes always encode
	if fmt.Sprintf("%x", sha256.Sum256(encoded)) != s.ValuesHash {
		return false, fmt.Errorf("its values are in Secret %s, which is missing or does not match spec.valuesHash; if that lasts, have the GitRepo sync again", name)
	}
	text, ok := data["values.yaml"]
	if !ok {
		return false, nil
	}
	s.Helm = cmp.Or(s.Helm, &fleetapi.HelmOptions{})
	s.Helm.Values = &fleetapi.GenericMap{}
	if s.Helm.Values.UnmarshalJSON(text) != nil { // its error could quote them
		return false, fmt.Errorf("the values in Secret %s are not a JSON object; have the GitRepo sync again", name)
	}
	return true, nil
}

// mayTarget judges a Bundle that Fleet has not seen. Fleet gives the group "default" to whatever names no target.
func (s spec) mayTarget() bool {
	for _, target := range s.Targets {
		others := target.ClusterName != "" || target.ClusterGroupSelector != nil
		switch {
		case !target.DoNotDeploy && (others || target.ClusterSelector != nil || !slices.Contains([]string{"", "default"}, target.ClusterGroup)):
			return true
		case target.DoNotDeploy && !others && target.ClusterGroup == "" && matchesAll(target.ClusterSelector):
			return false
		}
	}
	return false
}

func matchesAll(selector *metav1.LabelSelector) bool {
	return selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}
