package render

import "context"

// Sources downloads charts and manifests.
type Sources interface {
	Chart(context.Context, ChartSource) (Artefact, error)
	File(context.Context, FileSource) (Artefact, error)
}

// SourceError is a download that failed, and may work later.
type SourceError struct{ error }

func (e SourceError) Unwrap() error { return e.error }

// Unverified is a download that has arrived without the digest or signature that its step asks for.
type Unverified struct{ Cause error }

func (e Unverified) Error() string { return e.Cause.Error() }

func (e Unverified) Unwrap() error { return e.Cause }

// Credentials are for one source. CA holds PEM certificates that are trusted besides the system's.
type Credentials struct {
	Username, Password string
	CA                 []byte
}

// Private reports whether they hold a login.
func (c Credentials) Private() bool { return c.Username != "" || c.Password != "" }

// ChartSource names a chart in one of four ways: a Helm repository in Repo, with Name; an oci:// Repo, to which Name is
// appended if given; an oci:// reference in Name; or the URL of a .tgz in Name, for which Version is optional.
type ChartSource struct {
	Repo, Name, Version string
	Credentials         Credentials
	// SHA256, if set, is the digest that the archive must have.
	SHA256 string
	// Keys, if not nil, are those of which one must have signed it.
	Keys *Keys
}

// Keys are the public keys in a Secret.
type Keys struct {
	// Secret is NAMESPACE/NAME.
	Secret string
	Files  map[string][]byte
	// Unknown says that the Secret is known only live. Signatures are then fetched, and not checked.
	Unknown bool
}

// FileSource names a download. SHA256 is optional. Addon and Version give its place in a mirror.
type FileSource struct {
	URL, SHA256, Addon, Version string
	Credentials                 Credentials
}

// Artefact is a verified download.
type Artefact struct {
	// Data is shared between callers and must not be changed.
	Data []byte
	// Digest is the SHA-256 of Data in hex.
	Digest string
	// Signatures are those of a chart that has Keys, by the suffix of their file in a mirror.
	Signatures map[string][]byte
}
