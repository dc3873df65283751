package preview

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPick(t *testing.T) {
	all := []*metav1.ObjectMeta{{Namespace: "a", Name: "one"}, {Namespace: "b", Name: "one"}, {Namespace: "b", Name: "two"}}
	if got, err := Pick("Cluster", all, "two", "a/one"); err != nil || !cmp.Equal(got, []*metav1.ObjectMeta{all[0], all[2]}) {
		t.Errorf("got %v, %v", got, err)
	}
	for name, want := range map[string]string{"one": "add the namespace", "a/two": "there is no Cluster a/two"} {
		if _, err := Pick("Cluster", all, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
