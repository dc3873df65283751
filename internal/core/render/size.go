package render

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
)

const (
	// maxReleaseBytes is the size of the Secret in which Helm keeps a release.
	maxReleaseBytes = 1 << 20
	// surelySmall cannot outgrow that Secret even if it does not compress at all.
	surelySmall = 256 << 10
)

// checkSize refuses here what Helm would refuse only after it had begun to change the cluster.
func (r *Renderer) checkSize(release Release) error {
	total, identity := 0, []string{}
	for _, object := range release.Objects {
		total += len(object.JSON)
		identity = append(identity, object.Key())
	}
	if release.Chart != nil {
		identity = append(identity, release.Chart.Digest)
		for _, file := range release.Chart.Files {
			total += len(file)
		}
	}
	if release.Secret && release.Chart == nil && total > maxReleaseBytes*9/10 {
		return fmt.Errorf("it holds Secret content, so all its %d KiB must fit in one Secret of 1 MiB; move the rest to another step", total>>10)
	}
	if total < surelySmall {
		return nil
	}
	// An estimate needs no exact key: clusters whose objects differ by a few bytes share one.
	key := digest.Of(32, append(identity, strconv.Itoa(total>>12))...)
	size, err := r.sizes.Get(key, func() (int, error) { return storedSize(release) })
	if err == nil && size > maxReleaseBytes {
		err = fmt.Errorf("its Helm release would take about %d KiB, and Helm can store %d KiB; split it into several steps", size>>10, maxReleaseBytes>>10)
	}
	return err
}

// storedSize estimates Helm's record: the chart's files in base64 and the manifest, gzipped, in base64 again.
func storedSize(release Release) (int, error) {
	var manifests strings.Builder
	for _, object := range release.Objects {
		if object.IsCRD() && release.Chart.hasCRDFolder() {
			continue // those are in the files alone
		}
		text, err := manifest.ToYAML(object.JSON)
		if err != nil {
			return 0, fmt.Errorf("%s cannot be written as YAML", object.Describe())
		}
		manifests.Write(text)
	}
	parts := []string{strconv.Quote(manifests.String())}
	if release.Chart == nil {
		parts = append(parts, base64.StdEncoding.EncodeToString([]byte(manifests.String())))
	} else {
		for _, name := range slices.Sorted(maps.Keys(release.Chart.Files)) {
			if !strings.HasPrefix(name, "charts/") { // Helm does not record subcharts
				parts = append(parts, base64.StdEncoding.EncodeToString(release.Chart.Files[name]))
			}
		}
	}
	// None of this can fail: the level is valid, and the writes go to memory.
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = io.WriteString(writer, strings.Join(parts, ""))
	err := writer.Close()
	return base64.StdEncoding.EncodedLen(packed.Len()), err
}

// hasCRDFolder reports whether there is a chart, with CRDs that Helm only creates and keeps no record of.
func (c *Chart) hasCRDFolder() bool {
	return c != nil && slices.ContainsFunc(slices.Collect(maps.Keys(c.Files)), func(name string) bool { return strings.Contains("/"+name, "/crds/") })
}
