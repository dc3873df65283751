package convert

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// profileSpec has the fields of a Sveltos profile that are carried over, need a message of their own, or change nothing.
// Any other that is set is reported as left out.
type profileSpec struct {
	ClusterSelector      *metav1.LabelSelector    `json:"clusterSelector"`
	ClusterRefs          []corev1.ObjectReference `json:"clusterRefs"`
	SyncMode             string                   `json:"syncMode"`
	StopMatchingBehavior string                   `json:"stopMatchingBehavior"`
	MaxUpdate            *intstr.IntOrString      `json:"maxUpdate"`
	ContinueOnError      bool                     `json:"continueOnError"`
	DependsOn            []string                 `json:"dependsOn"`
	HelmCharts           []profileChart           `json:"helmCharts"`
	PolicyRefs           []policyRef              `json:"policyRefs"`
	Patches              []v1alpha1.Patch         `json:"patches"`
	PatchesFrom          []profileRef             `json:"patchesFrom"`
	ValidateHealths      []profileCheck           `json:"validateHealths"`
	DriftExclusions      []struct {
		Paths  []string             `json:"paths"`
		Target v1alpha1.PatchTarget `json:"target"`
	} `json:"driftExclusions"`

	Tier                 int   `json:"tier"`
	SetRefs              []any `json:"setRefs"`
	TemplateResourceRefs []any `json:"templateResourceRefs"`
	KustomizationRefs    []any `json:"kustomizationRefs"`
}

// profileRef names a ConfigMap or Secret. No namespace stands for each cluster's, and both names are templates.
type profileRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Optional  bool   `json:"optional"`
}

type policyRef struct {
	profileRef
	DeploymentType        string `json:"deploymentType"`
	Tier                  int    `json:"tier"`
	SkipNamespaceCreation bool   `json:"skipNamespaceCreation"`
	// Path is for a Flux source.
	Path      string `json:"path"`
	RemoteURL *struct {
		URL       string                 `json:"url"`
		Template  bool                   `json:"template"`
		SecretRef corev1.SecretReference `json:"secretRef"`
		Interval  string                 `json:"interval"`
	} `json:"remoteURL"`
}

type profileChart struct {
	RepositoryURL    string       `json:"repositoryURL"`
	RepositoryName   string       `json:"repositoryName"`
	ChartName        string       `json:"chartName"`
	ChartVersion     string       `json:"chartVersion"`
	ReleaseName      string       `json:"releaseName"`
	ReleaseNamespace string       `json:"releaseNamespace"`
	HelmChartAction  string       `json:"helmChartAction"`
	Values           string       `json:"values"`
	ValuesFrom       []profileRef `json:"valuesFrom"`
	Options          struct {
		helmOptions
		SkipSchemaValidation bool `json:"skipSchemaValidation"`
		InstallOptions       struct {
			CreateNamespace                 *bool `json:"createNamespace"`
			DisableHooks                    bool  `json:"disableHooks"`
			Replace                         bool  `json:"replace"`
			TakeOwnership                   bool  `json:"takeOwnership"`
			RecoverAfterConsecutiveFailures int   `json:"recoverAfterConsecutiveFailures"`
		} `json:"installOptions"`
		UpgradeOptions struct {
			upgradeOptions
			DisableHooks  bool `json:"disableHooks"`
			SubNotes      bool `json:"subNotes"`
			TakeOwnership bool `json:"takeOwnership"`
			UpgradeCRDs   bool `json:"upgradeCRDs"`
		} `json:"upgradeOptions"`
	} `json:"options"`
	RegistryCredentialsConfig struct {
		Credentials           corev1.SecretReference `json:"credentials"`
		Key                   string                 `json:"key"`
		CA                    corev1.SecretReference `json:"ca"`
		InsecureSkipTLSVerify bool                   `json:"insecureSkipTLSVerify"`
	} `json:"registryCredentialsConfig"`
	SignatureVerification *struct {
		Provider  string                 `json:"provider"`
		SecretRef corev1.SecretReference `json:"secretRef"`
	} `json:"signatureVerification"`
	ProvenanceVerification *struct {
		KeyringSecretRef corev1.SecretReference `json:"keyringSecretRef"`
	} `json:"provenanceVerification"`
}

type profileCheck struct {
	Name         string `json:"name"`
	FeatureID    string `json:"featureID"`
	Group        string `json:"group"`
	Version      string `json:"version"`
	Kind         string `json:"kind"`
	Namespace    string `json:"namespace"`
	Script       string `json:"script"`
	LabelFilters []struct {
		Key       string `json:"key"`
		Operation string `json:"operation"`
		Value     string `json:"value"`
	} `json:"labelFilters"`
	EvaluateCEL []struct {
		Name string `json:"name"`
		Rule string `json:"rule"`
	} `json:"evaluateCEL"`
}
