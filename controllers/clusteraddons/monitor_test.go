package clusteraddons

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/health"
)

// scripted answers "healthy" twice, and then as it is told.
type scripted struct {
	reads atomic.Int32
	then  func(context.Context) (string, error)
}

func (s *scripted) Read(ctx context.Context, _ deliver.HealthCheck) (verdict health.Verdict, err error) {
	if s.reads.Add(1) > 2 {
		verdict.Fault, err = s.then(ctx)
	}
	return verdict, err
}

func (*scripted) Close() {}

func TestMonitor(t *testing.T) {
	for name, c := range map[string]struct {
		then      func(context.Context) (string, error)
		wantAlarm bool
	}{
		"a fault":   {func(context.Context) (string, error) { return "is not ready", nil }, true},
		"no answer": {func(context.Context) (string, error) { return "", errors.New("refused") }, true},
		"a read that hangs until it is stopped": {func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, key, began := NewWithT(t), types.NamespacedName{Name: "c"}, time.Now()
				var alarms atomic.Int32
				reader, health := &scripted{then: c.then}, map[string]deliver.Health{"a": {At: began.Add(-20 * time.Second)}}
				s := newMonitor(time.Minute, func(types.NamespacedName) { alarms.Add(1) })
				s.start(key, reader, []deliver.HealthCheck{{Addon: "a"}}, health)

				time.Sleep(150 * time.Second)
				g.Expect([]int32{reader.reads.Load(), alarms.Load()}).To(Equal([]int32{2, 0}), "reads are due at 40 s and 100 s")
				time.Sleep(time.Hour)
				s.stop(key)
				time.Sleep(time.Hour)
				g.Expect(reader.reads.Load()).To(BeEquivalentTo(3))
				if c.wantAlarm {
					g.Expect(alarms.Load()).To(BeEquivalentTo(1))
					g.Expect(health["a"].At).To(BeZero(), "the pass must not trust the last good read")
				} else {
					g.Expect(alarms.Load()).To(BeZero())
					g.Expect(health["a"].At).To(BeTemporally("==", began.Add(100*time.Second)))
				}
			})
		})
	}
}
