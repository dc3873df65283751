package bundles_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/cli/input"
)

func TestEveryFolderIsAnAddonOfItsName(t *testing.T) {
	g := NewWithT(t)
	g.Expect(bundles.Names()).To(ContainElements("aws-ccm", "aws-ebs-csi", "calico", "olm"))
	for _, name := range bundles.Names() {
		addon, files, ok := bundles.Get(name)
		g.Expect(ok).To(BeTrue())
		g.Expect(addon.Name).To(Equal(name))
		g.Expect(addon.Spec.Description).NotTo(BeEmpty())
		g.Expect(files).NotTo(HaveKey("addon.yaml"))
	}
	for _, name := range []string{"", ".", "../olm", "olm/", "flannel"} {
		_, _, ok := bundles.Get(name)
		g.Expect(ok).To(BeFalse(), name)
	}
}

func TestBuiltinsPassTheAddonSchema(t *testing.T) {
	g := NewWithT(t)
	for _, name := range bundles.Names() {
		tree, err := input.Read([]string{filepath.Join(name, "addon.yaml")}, nil)
		g.Expect(err).To(Succeed())
		g.Expect(tree.Addons).To(HaveLen(1))
		g.Expect(tree.Warnings).To(BeEmpty())
	}
}
