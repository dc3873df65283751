package clusteraddons

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestSlowJobsHoldThePassesOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		woken := make(chan types.NamespacedName, 100)
		jobs := newBackground[string](time.Second, func(cluster types.NamespacedName) { woken <- cluster })
		slow := func() string {
			time.Sleep(time.Minute)
			return "late"
		}

		began := time.Now()
		for _, name := range []string{"a", "b", "c", "d"} {
			if _, done := jobs.start(name, "slow add-on", slow).await(types.NamespacedName{Name: name}); done {
				t.Errorf("the job of %s is done before its time", name)
			}
		}
		if waited := time.Since(began); waited > 1200*time.Millisecond {
			t.Errorf("four passes waited %s for one add-on", waited)
		}

		usual := jobs.start("e", "other add-on", func() string {
			time.Sleep(900 * time.Millisecond)
			return "in time"
		})
		if result, _ := usual.await(types.NamespacedName{Name: "e"}); result != "in time" {
			t.Errorf("another add-on's job gave %q", result)
		}

		jobs.start("a", "slow add-on", func() string {
			t.Error("a job that is running was started again")
			return ""
		})
		time.Sleep(time.Minute)
		if len(woken) != 4 {
			t.Errorf("%d clusters were woken, want the four that stopped waiting", len(woken))
		}
	})
}
