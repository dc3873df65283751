// Package crds embeds the generated CustomResourceDefinitions, so that offline validation uses the API server's own rules.
package crds

import "embed"

// Files holds one YAML file per kind.
//
//go:embed *.yaml
var Files embed.FS
