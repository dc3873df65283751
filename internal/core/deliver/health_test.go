package deliver_test

import "testing"

func TestFailedWhenDoesNotWaitForTheTimeout(t *testing.T) {
	checked := addon{name: "web", main: "Deployment default/web", checked: true}
	tell(t, []story{{
		name: "with it, although Fleet does not yet call the step ready", running: []addon{checked}, then: do(patient, halting, edition("web", broken)),
		ends: map[string]string{"web": "Failed Unhealthy " + broken}, says: "it has no ready pods",
	}, {
		name: "without it", running: []addon{web}, then: do(patient, halting, edition("web", broken)),
		ends: map[string]string{"web": "Waiting Unhealthy " + broken},
	}, {
		name: "a fix ends the failure", running: []addon{checked}, then: do(patient, halting, edition("web", broken), edition("web", "3")),
		ends: map[string]string{"web": "Ready Ready 3"},
	}})
}
