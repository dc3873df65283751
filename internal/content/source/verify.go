package source

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"go.yaml.in/yaml/v2"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// The kinds of signature, each named by what its file in a mirror adds to the chart's name.
const (
	provenanceSuffix = ".prov"
	cosignSuffix     = ".cosign.json"

	maxSignatureBytes = 1 << 20
)

// download is an artefact that has yet to be checked.
type download struct {
	render.Artefact
	// unread is why some signature could not be had. That matters only if the others do not do.
	unread error
	// mirror is where the signatures were looked for, if not at the source.
	mirror *mirror
}

func (d *download) addSignature(suffix string, text []byte, err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		d.unread = cmp.Or(d.unread, err)
	}
	if d.Signatures == nil {
		d.Signatures = map[string][]byte{}
	}
	if len(text) > 0 {
		d.Signatures[suffix] = text
	}
}

// check passes a chart that has the digest and the signature which its step asks for.
func (d download) check(chart render.ChartSource) error {
	switch err := checkDigest(chart.SHA256, d.Artefact); {
	case err != nil || chart.Keys == nil:
		return err
	case !chart.Keys.Unknown:
		if err := d.checkSignature(*chart.Keys); err != nil {
			return render.Unverified{Cause: err}
		}
	case len(d.Signatures) == 0:
		return d.unread
	}
	return nil
}

func (d download) checkSignature(keys render.Keys) error {
	ring := readKeys(keys.Files)
	provenance, cosign := d.Signatures[provenanceSuffix], d.Signatures[cosignSuffix]
	if len(ring.pgp)+len(ring.cosign) == 0 {
		return fmt.Errorf("Secret %s holds no public key; add the output of gpg --export, or a cosign.pub", keys.Secret)
	}
	var faults []error
	if len(ring.pgp) > 0 && provenance != nil {
		faults = append(faults, checkProvenance(ring.pgp, provenance, d.Digest))
	}
	if len(ring.cosign) > 0 && cosign != nil {
		faults = append(faults, checkCosign(ring.cosign, cosign, d.Digest))
	}
	if slices.Contains(faults, nil) {
		return nil
	}
	cause, next := cmp.Or(cmp.Or(faults...), d.unread, ring.unsigned()), "check the keys, and who published the chart"
	if len(faults) == 0 && d.mirror != nil {
		next = fmt.Sprintf("add its signatures to %s with fitout mirror", d.mirror)
	}
	if len(ring.unread) > 0 {
		cause = fmt.Errorf("%w, and no key can be read from %s", cause, words.Some(ring.unread))
	}
	return fmt.Errorf("it fails verification with the keys in Secret %s: %w; %s", keys.Secret, cause, next)
}

// keyring is the public keys in a Secret. unread names the entries that hold none.
type keyring struct {
	pgp    openpgp.EntityList
	cosign []crypto.PublicKey
	unread []string
}

func readKeys(files map[string][]byte) (ring keyring) {
	const armor = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text, had := files[name], len(ring.pgp)+len(ring.cosign)
		// What is not a key in one form may be one in another.
		entities, _ := openpgp.ReadKeyRing(bytes.NewReader(text))
		ring.pgp = append(ring.pgp, entities...)
		for _, block := range bytes.Split(text, []byte(armor))[1:] { // the library reads only the first
			entities, _ := openpgp.ReadArmoredKeyRing(bytes.NewReader(append([]byte(armor), block...)))
			ring.pgp = append(ring.pgp, entities...)
		}
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if key, err := x509.ParsePKIXPublicKey(block.Bytes); err == nil {
				ring.cosign = append(ring.cosign, key)
			}
		}
		if len(ring.pgp)+len(ring.cosign) == had {
			ring.unread = append(ring.unread, name)
		}
	}
	return ring
}

func (r keyring) unsigned() error {
	switch {
	case len(r.cosign) == 0:
		return errors.New("it has no provenance file")
	case len(r.pgp) == 0:
		return errors.New("it has no Cosign signature")
	}
	return errors.New("it has no provenance file and no Cosign signature")
}

// checkProvenance reads what helm package --sign writes: the Chart.yaml and the archive's digest, signed in the clear.
func checkProvenance(keys openpgp.EntityList, provenance []byte, digest string) error {
	block, _ := clearsign.Decode(provenance)
	if block == nil {
		return errors.New("its provenance file is not a signed message")
	}
	if _, err := block.VerifySignature(keys, nil); err != nil {
		return fmt.Errorf("its provenance file: %w", err)
	}
	var sums struct{ Files map[string]string }
	_, text, _ := bytes.Cut(block.Plaintext, []byte("\n...\n"))
	// The file's name is not compared: a mirror may give it another, and the archive says which chart it is.
	if yaml.Unmarshal(text, &sums) != nil || !slices.Contains(slices.Collect(maps.Values(sums.Files)), "sha256:"+digest) {
		return fmt.Errorf("its provenance file is not for an archive with the sha256 %s", digest)
	}
	return nil
}
