package lab

import (
	"errors"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"
)

// writeCertificate puts a self-signed tls.crt for loopback and its tls.key in dir, and returns the certificate.
func writeCertificate(dir string) ([]byte, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	return certificate, errors.Join(err,
		os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600),
	)
}
