package cluster

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
)

// findIdentitySecret reads an identityRef. vSphere says what that names in kind, and OpenStack in type, where the default is a Secret.
func (v *View) findIdentitySecret(p *parts) {
	if !v.need(p.infra, "IdentitySecret") {
		return
	}
	ref := p.infra.spec().at("identityRef")
	if cmp.Or(ref.text("kind"), ref.text("type"), "Secret") == "Secret" {
		v.Facts.IdentitySecret = ref.text("name")
	}
}

func parseObjectName(text string) (string, error) {
	if len(validation.IsDNS1123Subdomain(text)) > 0 {
		return "", fmt.Errorf("%q is not the name of an object", text)
	}
	return unless("none", text), nil
}
