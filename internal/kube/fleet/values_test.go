package fleet

import (
	"crypto/sha256"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLostValuesShowInTheHash(t *testing.T) {
	const values = `{"a":{"b":[1,"\u003c"]},"c":null}`
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	own := summarizeWritten(parse[liveObject](fmt.Appendf(nil, `{"spec": {"forceSyncGeneration": 3, "helm": {"values": %s}}}`, values)))
	shared := summarizeGroup(parse[liveObject](fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}, "spec": {"targets": [{"name": "x"}, {"name": "e", "helm": {"values": %s}}]}}`,
		membersAnnotation, `{"prod/c": {"entry": "e", "forced": 3}}`, values)))
	objects := []Written{own}
	for cluster, m := range shared.members {
		objects = append(objects, shared.written(cluster, m))
	}
	NewWithT(t).Expect(objects).To(HaveLen(2))
	for name, c := range map[string]struct {
		hash, staged string
		forced       int
		lost         bool
	}{
		"only the staged values":       {hash(values), "id", 3, true},
		"current and staged values":    {hash(values + values), "id", 3, false},
		"Fleet 0.12":                   {"", "id", 3, false},
		"the first values, still held": {hash(values), "newer", 3, false},
		"a repair that is on its way":  {hash(values), "id", 2, true},
	} {
		d := summarizeDeployment(parse[liveDeployment](fmt.Appendf(nil,
			`{"spec": {"deploymentID": "id", "stagedDeploymentID": %q, "valuesHash": %q, "options": {"forceSyncGeneration": %d}}}`, c.staged, c.hash, c.forced)))
		for _, o := range objects {
			NewWithT(t).Expect(reportOn(o, d, true)).To(And(HaveField("ValuesLost", c.lost), HaveField("Restoring", c.forced != 3)), "%s, shared: %t", name, o.Shared)
		}
	}
	NewWithT(t).Expect(reportOn(Written{}, Deployment{}, true).ValuesLost).To(BeFalse(), "a release without values")
}

func TestARepairAlwaysChangesTheObject(t *testing.T) {
	for _, o := range []Written{{Generation: 1}, {Generation: 5, Forced: 4}, {Generation: 1, Forced: 1}, {Generation: 1, Forced: 7}} {
		NewWithT(t).Expect(o.nextForced()).NotTo(BeElementOf(int64(0), o.Forced), "%+v", o)
	}
}
