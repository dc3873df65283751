package fleet

import (
	"crypto/sha256"
	"fmt"
)

// Fleet 0.16 keeps a BundleDeployment's values in a Secret, once as current and once as staged, and its valuesHash covers both.
// When the two objects disagree, as after a failed write, Fleet starts the Secret again with only the staged ones.
// The agent then applies the release with no values, and reports success. Only a new deployment ID brings them back.

// valuelessHash is the valuesHash after that, for an object with these values.
func valuelessHash(values map[string]any) string {
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(encode(values))))
}
