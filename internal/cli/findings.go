package cli

import (
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// findings gathers errors or warnings, so that one which many clusters share is printed once.
type findings struct {
	messages []string
	clusters map[string][]string
}

func (f *findings) add(cluster string, messages ...string) {
	for _, message := range messages {
		if f.clusters == nil {
			f.clusters = map[string][]string{}
		}
		if f.clusters[message] == nil {
			f.messages = append(f.messages, message)
		}
		f.clusters[message] = append(f.clusters[message], cluster)
	}
}

// lines has each message after the clusters that have it.
func (f *findings) lines() []string {
	return seq.Map(f.messages, func(message string) string {
		if clusters := f.clusters[message]; len(clusters) > 1 {
			return "Clusters " + words.Some(clusters) + ": " + message
		}
		return "Cluster " + f.clusters[message][0] + ": " + message
	})
}
