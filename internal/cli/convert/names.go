package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const (
	maxName        = validation.DNS1123LabelMaxLength
	maxDescription = 256
	suffixLength   = 6
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// chooseName keeps the object's name where it can. Any other name ends in a hash of the origin,
// so it depends on no other converted object.
func (d *draft) chooseName() {
	d.name = d.key.Name
	d.addon.Description = d.description()
	switch {
	case len(validation.IsDNS1123Label(d.name)) > 0:
		d.rename("an add-on's name has at most 63 lower-case letters, digits and dashes")
	case isBuiltinName(d.name) && !d.hasOwnAddon() && !d.mayHideBuiltin():
		d.rename("an Addon of its own name would hide the built-in from every set in the namespace")
	case d.nameIsTaken():
		d.rename("another Addon or AddonSet has its name")
	case isBuiltinName(d.name):
		d.tell("its Addon hides the built-in of that name from every set in the namespace; if one uses that, add the set to the input, and the Addon gets another name")
	}
}

func isBuiltinName(name string) bool {
	return slices.Contains(bundles.Names(), name) || len(revision.Choices(name)) > 0
}

// mayHideBuiltin keeps a growing catalog from renaming what people already convert, unless a set uses the built-in.
func (d *draft) mayHideBuiltin() bool {
	if d.isPeerKind() || slices.Contains([]string{"aws-ccm", "aws-ebs-csi", "calico", "olm"}, d.name) {
		return false
	}
	return find(d, d.tree.Addons, d.name) != nil || !slices.ContainsFunc(d.tree.Sets, func(set v1alpha1.AddonSet) bool {
		return set.Namespace == d.key.Namespace && set.Annotations[resourceset.FromAnnotation] != d.origin() &&
			slices.ContainsFunc(set.Spec.Addons, func(entry v1alpha1.Entry) bool { return revision.GoesBy(d.name, entry.Name) })
	})
}

func (d *draft) isPeerKind() bool {
	return slices.Contains([]string{kindChartProxy, kindClusterProfile, kindProfile}, d.key.Kind)
}

func (d *draft) rename(why string) {
	d.name = d.hashedName("")
	d.tell("it becomes %s, because %s", d.name, why)
}

func (d *draft) hashedName(part string) string {
	stem := cmp.Or(strings.Trim(notInName.ReplaceAllString(strings.ToLower(d.key.Name), "-"), "-"), "addon")
	return digest.Suffixed(stem, part+digest.Of(suffixLength, d.origin()), maxName)
}

// partName names one of the Addons that the object becomes.
func (d *draft) partName(index int) string {
	if key := d.parts[index].key; key != "" {
		return digest.Suffixed(strings.Trim(notInName.ReplaceAllString(d.name+"-"+key, "-"), "-"), digest.Of(suffixLength, d.origin()+"/"+key), maxName)
	}
	if index == 0 {
		return d.name
	}
	return d.hashedName(fmt.Sprintf("part%d-", index+1))
}

// hasOwnAddon reports whether an earlier conversion has the name. That one keeps it, also if a built-in has got the name since.
func (d *draft) hasOwnAddon() bool {
	addon := find(d, d.tree.Addons, d.name)
	return addon != nil && addon.Annotations[resourceset.FromAnnotation] == d.origin()
}

// nameIsTaken reports whether an Addon or AddonSet has the name, and is not from an earlier conversion of this object.
func (d *draft) nameIsTaken() bool {
	addon, set := find(d, d.tree.Addons, d.name), find(d, d.tree.Sets, d.name)
	if addon != nil && (addon.Spec.Description == d.description() || slices.ContainsFunc(revision.References(v1alpha1.Entry{}, &addon.Spec), d.hasSource)) {
		return false
	}
	return addon != nil && addon.Annotations[resourceset.FromAnnotation] != d.origin() || set != nil && set.Annotations[resourceset.FromAnnotation] != d.origin()
}

func (d *draft) hasSource(ref revision.Reference) bool {
	return slices.ContainsFunc(d.sources, func(s *source) bool { return s.Name == ref.Name && s.Kind == ref.Kind })
}

func (d *draft) description() string {
	text := []rune("Converted from " + d.key.Kind + " " + d.key.Name)
	if len(text) > maxDescription {
		return string(text[:maxDescription-1]) + words.Ellipsis
	}
	return string(text)
}
