package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/fitout-dev/fitout/internal/core/health"
)

func (do caller) Judge(ctx context.Context, question health.Question) ([]health.Verdict, error) {
	data, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	answer, err := do(ctx, "the health check of "+question.Check.Describe(), request{Operation: opJudge, Data: data})
	if errors.Is(err, ErrLimit) {
		return []health.Verdict{{Fault: "cut off: " + err.Error(), Failed: true}}, nil
	}
	return answer.Verdicts, err
}

func judge(data []byte) ([]health.Verdict, error) {
	var question health.Question
	if err := json.Unmarshal(data, &question); err != nil {
		return nil, err
	}
	return health.Judge(question), nil
}
