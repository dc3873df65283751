package revision

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// The stored format: Content as gzipped JSON, cut into parts, one immutable Secret each.
const (
	// SecretType is the type of the Secrets that hold revisions.
	SecretType corev1.SecretType = v1alpha1.Prefix + "revision"

	contentKey = "content"
	partsKey   = "parts"
	partBytes  = 900 << 10
	// maxBytes bounds what a stored revision unpacks to.
	maxBytes = 64 << 20
	// MoveLabel makes clusterctl move take an object along. An owner reference would too, but would delete it with the set.
	MoveLabel = "clusterctl.cluster.x-k8s.io/move"
)

// ErrMissing says that a revision is not stored.
var ErrMissing = errors.New("it is not stored")

// SecretName is the name of one part of a revision.
func SecretName(revision string, part int) string {
	return fmt.Sprintf("fitout-revision-%s.%d", revision, part)
}

// Encode returns the Secrets that store the revision.
func Encode(r *Revision) ([]*corev1.Secret, error) {
	plain, err := json.Marshal(r.Content)
	if err != nil {
		return nil, err
	}
	if len(plain) > maxBytes {
		return nil, fmt.Errorf("%s and its sources take more than %d MiB; split the add-on", r.Entry.Name, maxBytes>>20)
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(plain) // writing to memory cannot fail
	_ = writer.Close()
	parts := slices.Collect(slices.Chunk(packed.Bytes(), partBytes))
	secrets := make([]*corev1.Secret, len(parts))
	for i, part := range parts {
		secrets[i] = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: r.Namespace,
				Name:      SecretName(r.Name, i),
				Labels:    map[string]string{v1alpha1.RevisionLabel: r.Name, v1alpha1.AddonLabel: r.Entry.Name, MoveLabel: ""},
			},
			Type:      SecretType,
			Immutable: new(true),
			Data:      map[string][]byte{contentKey: part, partsKey: []byte(strconv.Itoa(len(parts)))},
		}
	}
	return secrets, nil
}

// Decode reads a revision from the Secrets that read returns by name, and checks it against its name.
func Decode(namespace, name string, read func(secret string) (map[string][]byte, error)) (*Revision, error) {
	var packed []byte
	for part, parts := 0, 1; part < parts; part++ {
		data, err := read(SecretName(name, part))
		if err != nil {
			return nil, err
		}
		if data == nil && part == 0 {
			return nil, ErrMissing // the first part is written last, so any other that is missing is damage
		}
		if parts, err = strconv.Atoi(string(data[partsKey])); err != nil || parts > maxBytes/partBytes+1 {
			return nil, damaged(namespace, name)
		}
		packed = append(packed, data[contentKey]...)
	}
	var content Content
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || json.NewDecoder(io.LimitReader(reader, maxBytes)).Decode(&content) != nil {
		return nil, damaged(namespace, name)
	}
	decoded, err := New(namespace, content)
	if err != nil || decoded.Name != name {
		return nil, damaged(namespace, name)
	}
	return decoded, nil
}

// damaged leaves out the decoder's own words, which could quote a Secret.
func damaged(namespace, name string) error {
	return fmt.Errorf("Secret %s/%s is damaged or comes from a newer fitout; restore it, or delete it so that it is stored again",
		namespace, SecretName(name, 0))
}
