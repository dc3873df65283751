package clusteraddons

import (
	"context"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// judgeWithin bounds a wait for the sandbox, where an add-on's slow expressions queue up behind each other.
const judgeWithin = 2 * engine.DefaultTimeout

// healthReader reads one cluster's health checks.
type healthReader struct {
	*workload.Client
	sandbox engine.Engine
}

// Read runs tenants' expressions in the sandbox, since CEL counts the cost of an operation only once that has ended.
func (r healthReader) Read(ctx context.Context, check deliver.HealthCheck) (health.Verdict, error) {
	return r.Health(ctx, check.Checks, func(ctx context.Context, question health.Question) ([]health.Verdict, error) {
		if check.Tenant == "" || !question.Check.HasExpression() {
			return health.Judge(question), nil
		}
		ctx, cancel := context.WithTimeout(engine.WithOwner(ctx, check.Tenant, check.Addon), judgeWithin)
		defer cancel()
		return r.sandbox.Judge(ctx, question)
	})
}
