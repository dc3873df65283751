package fleet

import (
	"regexp"
	"strings"
)

// Fleet reports a failure only as text. What these do not recognise counts as a fault of the content.

// download matches the ways in which Fleet 0.12 to 0.16 say that they could not get a chart.
var download = regexp.MustCompile(`failed to read helm repo|/index\.yaml|helm chart download|downloading OCI chart|retrieving file from|` +
	`error downloading|failed to get available tags|could not get a chart version|^(unexpected EOF|gzip: invalid (header|checksum))$`)

// contentMissing is no fault of a release. When only its options change, Fleet deletes its Content and then stores that again.
var contentMissing = regexp.MustCompile(`^contents\.fleet\.cattle\.io "[^"]+" not found$`)

// waitTimeout matches Helm 4's and Helm 3's words for objects that were not ready in time. Those for a hook begin by naming it.
var waitTimeout = regexp.MustCompile(`^(resource \S+ not ready\. status: |context deadline exceeded$|client rate limiter Wait returned an error: )`)

// accountRefusal matches a Policy's refusal of a ServiceAccount, which is its group, or of the lack of one.
var accountRefusal = regexp.MustCompile(`^(?:serviceAccount is required by Policy|disallowed serviceAccount ([^ :]*):)`)

// chartRefusal matches its refusal of where a chart comes from.
var chartRefusal = regexp.MustCompile(`^disallowed (helm repo|helm chart|helmSecretName) `)

// isDownloadFailure reports whether Fleet could not get a chart, which says nothing about the chart.
func isDownloadFailure(message string) bool { return download.MatchString(message) }

// explain replaces a failure that fitout has provoked with its meaning.
func explain(message string) string {
	if strings.Contains(message, "git-"+neverEmpty[:12]) {
		return "Fleet has passed the release on without its chart, as it does during an upgrade from 0.12; what runs is kept. " +
			"If this lasts, check that Fleet's CRDs and controllers are of one version"
	}
	return message
}

// isUnfinishedInstall reports whether Helm refuses a first install because an earlier one was broken off.
// Fleet 0.12's agent never gets past that by itself.
func isUnfinishedInstall(message string) bool {
	return strings.Contains(message, "cannot re-use a name that is still in use")
}
