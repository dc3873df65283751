package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
)

func TestAnUpdateOfDependenciesChangesNothing(t *testing.T) {
	g := NewWithT(t)
	updatedAt := func(at time.Time, values []byte) fstest.MapFS {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		archive := tar.NewWriter(zipped)
		g.Expect(archive.WriteHeader(&tar.Header{Name: "common/values.yaml", Size: int64(len(values)), ModTime: at})).To(Succeed())
		g.Expect(archive.Write(values)).To(Equal(len(values)))
		g.Expect([]error{archive.Close(), zipped.Close()}).To(HaveEach(Succeed()))
		return fstest.MapFS{
			"fleet.yaml":              {Data: []byte("name: app")},
			"Chart.yaml":              {Data: []byte(`dependencies: [{name: common, repository: "file://../common"}]`)},
			"Chart.lock":              {Data: []byte("generated: " + at.String())},
			"charts/common-1.0.0.tgz": {Data: packed.Bytes()},
		}
	}
	first, err := ReadFolder(updatedAt(time.Unix(1, 0), []byte("a: b")), ".")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(first.Files).To(HaveKeyWithValue("charts/common-1.0.0/values.yaml", []byte("a: b")))
	g.Expect(ReadFolder(updatedAt(time.Unix(2, 0), []byte("a: b")), ".")).To(Equal(first))

	_, err = ReadFolder(updatedAt(time.Unix(1, 0), make([]byte, maxBytes)), ".")
	g.Expect(err).To(MatchError(errTooLarge))
}

func TestAKustomizationThatIsNotThereIsRefused(t *testing.T) {
	_, err := ReadFolder(fstest.MapFS{
		"fleet.yaml":              {Data: []byte("kustomize: {dir: prd}")},
		"prod/kustomization.yaml": {Data: []byte("resources: []")},
		"dev/a.yaml":              {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")},
	}, ".")
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("it has no prd/kustomization.yaml")))
}
