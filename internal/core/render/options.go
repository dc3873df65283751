package render

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// hookTimeout is the default of Helm's command line.
const hookTimeout = 5 * time.Minute

// InstallOptions are what a helm step says about how its chart is installed.
type InstallOptions struct {
	Timeout              *metav1.Duration
	MaxHistory           int32
	SkipSchemaValidation bool
}

func installOptions(from v1alpha1.HelmSource) InstallOptions {
	return InstallOptions{Timeout: from.Timeout, MaxHistory: from.MaxHistory, SkipSchemaValidation: from.SkipSchemaValidation}
}

func keysOf(rev *revision.Revision, verify *v1alpha1.Verification) *Keys {
	if verify == nil {
		return nil
	}
	source := rev.Source(revision.Reference{Kind: revision.KindSecret, Name: verify.Secret})
	return &Keys{Secret: rev.Namespace + "/" + verify.Secret, Files: source.Data, Unknown: source.StandIn != ""}
}

// NamespaceOf is where a step is installed, and whether that stands in for kube-system.
func NamespaceOf(addon v1alpha1.AddonSpec, step v1alpha1.Step, target v1alpha1.Target) (namespace string, displaced bool) {
	namespace = cmp.Or(step.Namespace, addon.Namespace, metav1.NamespaceDefault)
	if namespace == metav1.NamespaceSystem && target.SystemNamespace != "" {
		return target.SystemNamespace, true
	}
	return namespace, false
}

// Timeout is what Fleet must be told for a release's hooks to get their time, or zero. With any timeout Fleet also
// waits for the release's objects, so there is none by default unless Helm 4 would cut a hook off after 30 seconds.
func (r Release) Timeout(helm4 bool) time.Duration {
	switch {
	case r.Chart == nil:
		return 0
	case r.Chart.Options.Timeout != nil:
		return r.Chart.Options.Timeout.Duration
	case helm4 && slices.ContainsFunc(r.Hooks, isAwaited):
		return hookTimeout
	}
	return 0
}

// isAwaited reports whether an install or an upgrade waits for a hook to end. Fleet gives no other operation a timeout.
func isAwaited(hook Object) bool {
	decoded, err := hook.Unstructured()
	if err != nil || hook.Kind != "Job" && hook.Kind != "Pod" {
		return false
	}
	events := strings.ToLower(decoded.GetAnnotations()[inventory.HookAnnotation])
	return strings.Contains(events, "-install") || strings.Contains(events, "-upgrade")
}

// under returns the values under a top-level key, or all of them for no key.
func (v Values) under(key string) (Values, error) {
	if key == "" {
		return v, nil
	}
	if _, ok := v.All[key].(map[string]any); !ok && v.All[key] != nil {
		return v, fmt.Errorf("helm.valuesKey: the value of %s is not a mapping; put the chart's values under that key", key)
	}
	for _, values := range []*map[string]any{&v.All, &v.Public, &v.decoy, &v.addon} {
		*values, _ = (*values)[key].(map[string]any)
	}
	v.Secret = v.Secret && (!reflect.DeepEqual(v.All, v.Public) || v.anyUnknown())
	return v, nil
}
