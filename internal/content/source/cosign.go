package source

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
)

const (
	// Cosign 2 stores the signed text as a layer, and the signature in that layer's annotation.
	simpleSigningType   = "application/vnd.dev.cosign.simplesigning.v1+json"
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	// Cosign 3 stores both in a Sigstore bundle, as a statement with this predicate. Other predicates are attestations.
	sigstoreBundleType = "application/vnd.dev.sigstore.bundle"
	signPredicate      = "https://sigstore.dev/cosign/sign/v1"
	statementType      = "application/vnd.in-toto+json"

	// maxSignatures bounds the manifests that are read for one chart, and apart from them the layers.
	maxSignatures = 64
)

// cosignFile is all that it takes to check a chart's Cosign signatures away from its registry.
type cosignFile struct {
	// Manifest is what was signed. It names the archive's digest.
	Manifest  []byte     `json:"manifest"`
	Envelopes []envelope `json:"envelopes"`
}

// envelope is DSSE's. One that was made of a Cosign 2 signature has no PayloadType.
type envelope struct {
	Payload     []byte      `json:"payload"`
	PayloadType string      `json:"payloadType,omitempty"`
	Signatures  []signature `json:"signatures"`
}

type signature struct {
	Sig []byte `json:"sig"`
}

// pullCosign returns the cosignFile of a chart's manifest, or nil if it has no signature. What it could read comes with any error.
func pullCosign(ctx context.Context, repository *remote.Repository, chart *ociManifest) ([]byte, error) {
	references := []string{strings.Replace(chart.descriptor.Digest.String(), ":", "-", 1) + ".sig"}
	unread := repository.Referrers(ctx, chart.descriptor, "", func(referrers []ocispec.Descriptor) error {
		for _, referrer := range referrers { // their artifactType is often wrong
			references = append(references, referrer.Digest.String())
		}
		if len(references) > maxSignatures {
			return errdef.ErrSizeExceedsLimit
		}
		return nil
	})
	var layers []ocispec.Descriptor
	for _, reference := range references[:min(len(references), maxSignatures)] {
		if manifest, err := readManifest(ctx, repository, reference); err == nil {
			layers = append(layers, slices.DeleteFunc(manifest.Layers, func(layer ocispec.Descriptor) bool {
				return layer.MediaType != simpleSigningType && !strings.HasPrefix(layer.MediaType, sigstoreBundleType)
			})...)
		} else if !errors.Is(err, errdef.ErrNotFound) {
			unread = cmp.Or(unread, err)
		}
	}
	file := cosignFile{Manifest: chart.text}
	for _, layer := range layers[:min(len(layers), maxSignatures)] {
		text, err := fetchLayer(ctx, repository, layer, maxSignatureBytes)
		unread = cmp.Or(unread, err)
		if found := envelopeOf(layer, text); found.signs(chart.text) {
			file.Envelopes = append(file.Envelopes, found)
		}
	}
	if len(file.Envelopes) == 0 {
		return nil, unread
	}
	text, err := json.Marshal(file)
	return text, cmp.Or(unread, err)
}

// envelopeOf reads a layer. A damaged one gives an envelope that verifies nothing.
func envelopeOf(layer ocispec.Descriptor, text []byte) envelope {
	if layer.MediaType == simpleSigningType {
		sig, _ := base64.StdEncoding.DecodeString(layer.Annotations[signatureAnnotation])
		return envelope{Payload: text, Signatures: []signature{{sig}}}
	}
	var bundle struct {
		Envelope envelope `json:"dsseEnvelope"`
	}
	_ = json.Unmarshal(text, &bundle)
	return bundle.Envelope
}

func checkCosign(keys []crypto.PublicKey, text []byte, digest string) error {
	var file cosignFile
	var manifest ocispec.Manifest
	if json.Unmarshal(text, &file) != nil || json.Unmarshal(file.Manifest, &manifest) != nil {
		return errors.New("its Cosign signatures are damaged")
	}
	if layer, _ := layerOf(manifest, chartLayerType, legacyChartLayerType); layer.Digest.String() != "sha256:"+digest {
		return fmt.Errorf("its Cosign signatures are not for an archive with the sha256 %s", digest)
	}
	for _, e := range file.Envelopes {
		if e.signs(file.Manifest) && slices.ContainsFunc(keys, e.isFrom) {
			return nil
		}
	}
	return errors.New("none of them made its Cosign signatures")
}

// signs reports whether the payload says that this manifest is signed.
func (e envelope) signs(manifest []byte) bool {
	type subject struct{ Digest struct{ SHA256 string } }
	var claim struct {
		Critical struct {
			Type  string
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			}
		}
		PredicateType string
		Subject       []subject
	}
	if json.Unmarshal(e.Payload, &claim) != nil {
		return false
	}
	digest := newArtefact(manifest).Digest
	if e.PayloadType == "" {
		return claim.Critical.Type == "cosign container image signature" && claim.Critical.Image.Digest == "sha256:"+digest
	}
	return e.PayloadType == statementType && claim.PredicateType == signPredicate &&
		slices.ContainsFunc(claim.Subject, func(s subject) bool { return s.Digest.SHA256 == digest })
}

func (e envelope) isFrom(key crypto.PublicKey) bool {
	message := e.Payload
	if e.PayloadType != "" {
		message = fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.PayloadType), e.PayloadType, len(e.Payload), e.Payload)
	}
	// Which hash goes with a key differs between versions of Cosign, and between key services.
	for _, hash := range []crypto.Hash{crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		hasher := hash.New()
		hasher.Write(message)
		if sum := hasher.Sum(nil); slices.ContainsFunc(e.Signatures, func(s signature) bool { return verifies(key, hash, message, sum, s.Sig) }) {
			return true
		}
	}
	return false
}

func verifies(key crypto.PublicKey, hash crypto.Hash, message, sum, sig []byte) bool {
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		return ecdsa.VerifyASN1(key, sum, sig)
	case *rsa.PublicKey:
		return rsa.VerifyPKCS1v15(key, hash, sum, sig) == nil || rsa.VerifyPSS(key, hash, sum, sig, nil) == nil
	case ed25519.PublicKey:
		return ed25519.Verify(key, message, sig) || ed25519.VerifyWithOptions(key, sum, sig, &ed25519.Options{Hash: hash}) == nil
	}
	return false
}
