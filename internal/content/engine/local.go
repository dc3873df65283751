package engine

import (
	"context"
	"fmt"

	"github.com/fitout-dev/fitout/internal/content/sizedcache"
)

const (
	templateCacheBytes = 8 << 20
	chartCacheBytes    = 48 << 20
)

type local struct {
	outputBytes int64
	templates   *sizedcache.Cache[*program]
	charts      *sizedcache.Cache[*loadedChart]
}

// Local returns an Engine that works in this process. It bounds output, but not time or memory.
func Local() Engine { return newLocal(DefaultOutputBytes) }

func newLocal(outputBytes int64) *local {
	return &local{
		outputBytes: outputBytes,
		templates:   sizedcache.New[*program](templateCacheBytes),
		charts:      sizedcache.New[*loadedChart](chartCacheBytes),
	}
}

// guarded turns a library's panic on bad input into an error.
func guarded[T any](ctx context.Context, work func() (T, error)) (result T, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the content cannot be rendered: %v", cause)
		}
	}()
	return work()
}

func (l *local) bounded(output []byte) ([]byte, error) {
	if int64(len(output)) > l.outputBytes {
		return nil, outputTooBig(l.outputBytes)
	}
	return output, nil
}
