package rollout_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

func TestLimit(t *testing.T) {
	for _, test := range []struct {
		maxInFlight    string
		clusters, want int
	}{{"25%", 200, 50}, {"25%", 7, 1}, {"1%", 3, 1}, {"100%", 9, 9}, {"3", 200, 3}, {"0", 5, 1}} {
		value := intstr.Parse(test.maxInFlight)
		if got := rollout.PolicyOf(&v1alpha1.Rollout{MaxInFlight: &value}, nil).Limit(test.clusters); got != test.want {
			t.Errorf("%s of %d is %d, want %d", test.maxInFlight, test.clusters, got, test.want)
		}
	}
}

func TestWaveOf(t *testing.T) {
	wave := func(name, key string) v1alpha1.Wave {
		return v1alpha1.Wave{Name: name, Selector: metav1.LabelSelector{MatchLabels: map[string]string{key: "yes"}}}
	}
	policy := rollout.PolicyOf(&v1alpha1.Rollout{Waves: []v1alpha1.Wave{wave("first", "a"), wave("second", "b")}}, nil)
	for want, labels := range map[string]map[string]string{"first": {"a": "yes", "b": "yes"}, "second": {"b": "yes"}, rollout.LastWave: nil} {
		if got := policy.WaveName(policy.WaveOf(labels)); got != want {
			t.Errorf("%v is in wave %s, want %s", labels, got, want)
		}
	}
}

func TestAnnotations(t *testing.T) {
	for value, want := range map[string]bool{"": true, "true": true, "olm, calico": true, "olm": false, "calico-x": false} {
		if got := rollout.Held(map[string]string{v1alpha1.HoldAnnotation: value}, "calico"); got != want {
			t.Errorf("%q holds calico: %t", value, got)
		}
	}
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for value, want := range map[string]time.Time{
		"2026-01-02T03:04:05Z": at, "olm=2026-01-02T03:04:05Z": {}, "yesterday": {},
		rollout.WithResume("calico=2027-01-01T00:00:00Z,olm=2028-01-01T00:00:00Z", "calico", at): at,
	} {
		if got := rollout.ResumedAt(map[string]string{v1alpha1.ResumeAnnotation: value}, "calico"); !got.Equal(want) {
			t.Errorf("%q resumes calico at %s, want %s", value, got, want)
		}
	}
}
