package revision_test

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// A stored revision that uses every field. Management clusters hold such data, so these two values may never change.
const (
	frozenName    = "v1-07d4aa1027af3c5570a4-99410678e41c"
	frozenContent = `
H4sIAAAAAAACA41UTWsbMRD9K0Vn46/SHhYChaY9tWkIoRBKDrPa8a6wvpBm7aTG/70zWq/jOIb0smi0ejNv3jxpp9BTelbVTnlwqCoFaqI2mLIJnqPNQkKw
PWY5A6pa7MeNe3TRAgmIqg9yMDAwmUbO/tmpjBY1hSRAB6S7H1CjLXnQbxjV4EbtOZ22fSZMN0xAkEqrx1cclq841Kpa7veP49b3FFwpp4NfmfYnRIY4RqyR
21JrtZ8IFZ2QOMxKkE0yK7oN1mg5cocxJGKE7iDRNVrDteXHN1djw3gFTSNMdsw462QiDcQaxohqOYIWFTzHKVhZam84qEOgTEkoUeqRC2NE3+RfvrSp3Umj
g2Znyq/7GpNHks7VYvpU2Oe1iaWVidpCkrNbXnYIlrqvHer1kAqi+X2WzfiG17fhEvHD+GMpkQyL+06am9DgCy4VnGl9SHgt8v4vh1JzoiJQV4Y/yxHZACWb
g/bgpcQzyobNJHOBWc0Iglacp04VPGr0Yhetqo+XLNsPlmXjxaHEgUzw+DYlK8Jmhow3Y7dvBXTgzQoz5YtupGNlccK5Jzk03hovuUwJ+2R53RHFXM1m+AQM
x6kObiYXNHew/PSZD8zn4tuEDV9jU0ZWLC4ZDv3QNhR3WCdqiI6X847+F/O+egIW0/lUqpzyPc3fJcRi1UzBmb8oZVbGDuqPuyBXZvoMzg53ci8cVd0bS0aK
wBcZxhG24q1Wbl6xwB22JpdXSp0RHkUuoNLgWoxWXpWBb/lTPoMDRg4P96F9aK+uhMo/5VPMzwUFAAA=`
)

type secrets map[string]map[string][]byte

func (s secrets) read(name string) (map[string][]byte, error) { return s[name], nil }

func stored(t *testing.T, rev *revision.Revision) secrets {
	t.Helper()
	parts, err := revision.Encode(rev)
	g := NewWithT(t)
	g.Expect(err).To(Succeed())
	all := secrets{}
	for _, part := range parts {
		g.Expect(*part.Immutable).To(BeTrue())
		g.Expect(part.Labels).To(And(HaveKeyWithValue("fitout.cluster.x-k8s.io/revision", rev.Name), HaveKey("clusterctl.cluster.x-k8s.io/move")))
		g.Expect(len(part.Data["content"])).To(BeNumerically("<", corev1.MaxSecretSize))
		all[part.Name] = part.Data
	}
	return all
}

func TestAStoredRevisionStaysReadable(t *testing.T) {
	g := NewWithT(t)
	content, err := base64.StdEncoding.DecodeString(frozenContent)
	g.Expect(err).To(Succeed())
	rev, err := revision.Decode("ns", frozenName, secrets{"fitout-revision-" + frozenName + ".0": {"content": content, "parts": []byte("1")}}.read)
	g.Expect(err).To(Succeed())
	g.Expect(rev.Name).To(Equal(frozenName))
	g.Expect(rev.Addon.Steps[1].Helm.Chart).To(Equal("c"))
	g.Expect(string(rev.Secrets["s"]["values.yaml"])).To(Equal("a: b"))
	g.Expect(revision.Decode("ns", frozenName, stored(t, rev).read)).To(Equal(rev))
}

func TestTargetIDsNeverChange(t *testing.T) {
	g := NewWithT(t)
	g.Expect(revision.TargetID(v1alpha1.Target{Revision: "v1-abc"})).To(Equal("e4635ec2a92c708cd937"))
	target := v1alpha1.Target{Revision: "v1-abc", Version: "v1.2.3", Kubernetes: "1.34", Inputs: `{"a":1}`, Overrides: []string{`{"b":2}`}}
	g.Expect(revision.TargetID(target)).To(Equal("da8a7006217235e1db31"))
	target.Revision, target.RevisionNamespace, target.Pinned, target.PodCIDRs = "v1-abc-def", "other", true, []string{"10.0.0.0/8"}
	g.Expect(revision.TargetID(target)).To(Equal("da8a7006217235e1db31"), "these do not change what is rendered")
}

func TestSeveralPartsAndDamage(t *testing.T) {
	g := NewWithT(t)
	random := make([]byte, 2<<20)
	_, err := rand.NewChaCha8([32]byte{}).Read(random)
	g.Expect(err).To(Succeed())
	rev, err := revision.New("ns", revision.Content{Entry: v1alpha1.Entry{Name: "a"}, Secrets: secrets{"s": {"key": random}}})
	g.Expect(err).To(Succeed())
	whole := stored(t, rev)
	g.Expect(whole).To(HaveLen(3))
	read, err := revision.Decode("ns", rev.Name, whole.read)
	g.Expect(err).To(Succeed())
	g.Expect(read.Secrets["s"]["key"]).To(Equal(random))

	first, second := revision.SecretName(rev.Name, 0), revision.SecretName(rev.Name, 1)
	other, err := revision.New("ns", revision.Content{})
	g.Expect(err).To(Succeed())
	for name, damage := range map[string]func(secrets){
		"a later part is gone": func(s secrets) { delete(s, second) },
		"a flipped bit":        func(s secrets) { s[second]["content"][1000] ^= 1 },
		"swapped parts":        func(s secrets) { s[first], s[second] = s[second], s[first] },
		"a wrong count":        func(s secrets) { s[first]["parts"] = []byte("1") },
		"an absurd count":      func(s secrets) { s[first]["parts"] = []byte("99999999") },
		"other content":        func(s secrets) { s[first] = stored(t, other)[revision.SecretName(other.Name, 0)] },
	} {
		parts := stored(t, rev)
		damage(parts)
		_, err := revision.Decode("ns", rev.Name, parts.read)
		g.Expect(err).To(MatchError(ContainSubstring("Secret ns/"+first+" is damaged")), name)
	}

	_, err = revision.Decode("ns", rev.Name, secrets{}.read)
	g.Expect(err).To(MatchError(revision.ErrMissing))
	down := errors.New("down")
	_, err = revision.Decode("ns", rev.Name, func(string) (map[string][]byte, error) { return nil, down })
	g.Expect(err).To(MatchError(down))
}

func resolve(t *testing.T, frozen *revision.Revision, documents ...string) (*revision.Revision, error) {
	t.Helper()
	tree := fixture.Tree(t, documents...)
	set := &tree.Sets[0]
	return revision.Resolve(set, set.Spec.Addons[0], preview.LibraryOf(tree, set.Namespace), frozen)
}

func TestWhatChangesTheName(t *testing.T) {
	const entry, values, manifests = "values: {a: 1, b: 2}", "values.yaml: 'a: 1'", "a: '# one'"
	name := func(entry, values, manifests string) string {
		rev, err := resolve(t, nil, fixture.Set("{name: a, valuesFrom: [{configMap: values}], "+entry+"}"), fixture.ConfigMap("values", values),
			fixture.Addon("a", "steps: [{name: s, manifests: [{secret: manifests}]}]"), fixture.Secret("manifests", manifests))
		NewWithT(t).Expect(err).To(Succeed())
		return rev.Name
	}
	g, base := NewWithT(t), name(entry, values, manifests)
	for _, same := range []string{
		name("values: {b: 2.0, a: 1}", values, manifests),
		name(entry+", paused: true, adopt: true, prune: true, removalPolicy: Uninstall, syncPolicy: Once", values, manifests),
		name(entry+", driftPolicy: Correct, chartDelivery: Reference", values, manifests),
		name(entry+", overrides: [{clusterNames: [c], paused: true}]", values, manifests),
		name(entry, values+", unused: x", manifests),
	} {
		g.Expect(same).To(Equal(base))
	}
	for _, different := range []string{
		name("values: {a: 1}", values, manifests), name(entry+", driftPolicy: Report", values, manifests),
		name(entry, "values.yaml: 'a: 2'", manifests), name(entry, values, "a: '# two'"),
	} {
		g.Expect(revision.Base(different)).NotTo(Equal(base))
	}
	overridden := name(entry+", overrides: [{clusterNames: [c], version: v2}]", values, manifests)
	g.Expect(overridden).NotTo(Equal(base))
	g.Expect(revision.Base(overridden)).To(Equal(base))
}

func TestABuiltinReadsItsValuesFromAndNotItsSteps(t *testing.T) {
	set, g := fixture.Set("{name: aws-ccm}"), NewWithT(t)
	frozen, err := resolve(t, nil, set)
	g.Expect(err).To(Succeed())
	frozen.Addon.ValuesFrom = []v1alpha1.ValuesSource{{ClusterSecret: "cloud"}, {Secret: "s"}}
	rev, err := resolve(t, frozen, set, fixture.Secret("s", "values.yaml: 'a: b'"))
	g.Expect(err).To(Succeed())
	g.Expect(rev.Secrets).To(HaveKey("s"))
	g.Expect(rev.ValuesFrom(v1alpha1.Target{})).To(HaveExactElements(HaveField("Own", true), HaveField("Own", false)))
}

func TestEveryMissingSourceIsNamed(t *testing.T) {
	_, err := resolve(t, nil, fixture.Set("{name: a, valuesFrom: [{configMap: m}]}"), fixture.ConfigMap("m", "values.yml: ''"),
		fixture.Addon("a", "steps: [{name: s, manifests: [{secret: gone}]}]"))
	NewWithT(t).Expect(err).To(MatchError(`valuesFrom[0]: ConfigMap default/m has no key "values.yaml"; add it or set key; did you mean "values.yml"?; ` +
		`step s: manifests[0]: Secret default/gone does not exist; create it in the set's namespace`))
}

func TestAFrozenBuiltinOutlastsAnUpgrade(t *testing.T) {
	g, set := NewWithT(t), fixture.Set("{name: olm}")
	carried, err := resolve(t, nil, set)
	g.Expect(err).To(Succeed())
	g.Expect(carried.Builtin).To(Equal(revision.BuiltinID("olm")))

	older := carried.Content
	older.Builtin, older.Addon.Description = "olm@older", "as an older fitout had it"
	frozen, err := revision.New("default", older)
	g.Expect(err).To(Succeed())
	g.Expect(resolve(t, frozen, set)).To(HaveField("Name", frozen.Name))
	g.Expect(resolve(t, frozen, set, fixture.Addon("olm", ""))).To(HaveField("Builtin", ""), "an Addon of that name wins")
}

func TestBinaryDataIsNotLost(t *testing.T) {
	g := NewWithT(t)
	text := revision.TextOf(&corev1.ConfigMap{
		Data:       map[string]string{"plain": "a: 1"},
		BinaryData: map[string][]byte{"utf16": []byte("\xff\xfea\x00:\x00 \x002\x00"), "latin1": []byte("a: caf\xe9")},
	})
	g.Expect(text).To(And(HaveKeyWithValue("plain", "a: 1"), HaveKeyWithValue("utf16", "a: 2")))
	_, err := manifest.ParseValues([]byte(text["latin1"]))
	g.Expect(err).To(MatchError(ContainSubstring("save it as UTF-8")))
}
