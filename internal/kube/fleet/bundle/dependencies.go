package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// steadyDependencies takes the time of day out of a chart. Fleet updates its dependencies at each commit to the repository:
// that writes a lock file, and packs each file:// dependency afresh. Either would make a revision of every commit.
func steadyDependencies(chart Files) error {
	delete(chart, "Chart.lock")
	delete(chart, "requirements.lock")
	if !bytes.Contains(slices.Concat(chart[ChartFile], chart["requirements.yaml"]), []byte("file://")) {
		return nil
	}
	left := int64(maxBytes)
	for _, name := range slices.Sorted(maps.Keys(chart)) {
		if dir, ok := strings.CutSuffix(name, ".tgz"); ok && path.Dir(name) == "charts" {
			if err := chart.unpack(chart[name], dir, &left); err != nil {
				return fmt.Errorf("%s: %w; correct that dependency", name, err)
			}
			delete(chart, name)
		}
	}
	return nil
}

// unpack puts a packed chart's files in a folder, where Helm reads them just the same.
func (f Files) unpack(packed []byte, dir string, left *int64) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	limited := &io.LimitedReader{R: unzipped, N: *left}
	defer func() { *left = limited.N }()
	for archive := tar.NewReader(limited); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err == nil && header.Typeflag == tar.TypeReg {
			_, name, _ := strings.Cut(path.Clean(header.Name), "/")
			f[dir+path.Join("/", name)], err = io.ReadAll(io.LimitReader(archive, limited.N))
		}
	}
	switch {
	case limited.N <= 0:
		return errTooLarge
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
