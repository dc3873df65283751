// Package packaging tests the chart, the release files and the Fleet bundles with the real helm, clusterctl and Fleet CLI.
package packaging
