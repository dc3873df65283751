package convert

import (
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// Software is known by its images, without their tags, and by its charts' names.
var (
	cniImage = regexp.MustCompile(`(^|/)((mirrored-|hardened-)?(calico[-/]node|cilium([-/]cilium)?|(flannelcni-|flannel-)?flannel)|hardened-calico|tigera/operator|` +
		`kindnetd?|weave-kube|kube-router|kube-ovn|ovn-kube[-a-z]*|antrea-(agent-)?(ubuntu|ubi)|amazon-k8s-cni)$`)
	cniChart = regexp.MustCompile(`^(rke2-)?(tigera-operator|calico|canal|cilium|flannel|antrea|kube-ovn|kube-router|weave-net|kindnet|aws-vpc-cni)$`)
	ccmName  = regexp.MustCompile(`cloud-controller|cloud-node-manager|(^|[-/])cloud-provider(-[a-z]+)?$|(^|[-/])ccm(-[a-z]+)?$|vsphere-cpi$|/cpi/release/manager$`)
)

// software is something that an add-on runs: an image, or a chart.
type software struct {
	name, version string
	isChart       bool
}

func (s software) String() string {
	if s.isChart {
		return "the chart " + s.name
	}
	return "the image " + s.name
}

func (s software) role() string {
	switch {
	case s.isChart && cniChart.MatchString(s.name), !s.isChart && cniImage.MatchString(s.name):
		return v1alpha1.RoleCNI
	case ccmName.MatchString(s.name) && !strings.Contains(path.Base(s.name), "csi"):
		return v1alpha1.RoleCCM
	}
	return ""
}

// workload is what is read of a workload, or of the HelmChart of RKE2 and K3s.
type workload struct {
	Spec struct {
		Chart, Version string
		Template       struct {
			Spec struct {
				Containers []struct{ Image string }
			}
		}
	}
}

func softwareOf(objects []manifest.Object) []software {
	var found []software
	for _, object := range objects {
		var w workload
		if !refOf(object).IsWorkload() && object.Kind != "HelmChart" {
			continue
		}
		_ = json.Unmarshal(object.JSON, &w) // a field of another type leaves the rest readable
		if w.Spec.Chart != "" {
			found = append(found, software{name: path.Base(w.Spec.Chart), version: w.Spec.Version, isChart: true})
		}
		for _, container := range w.Spec.Template.Spec.Containers {
			found = append(found, imageOf(container.Image))
		}
	}
	return found
}

func imageOf(reference string) software {
	reference, _, _ = strings.Cut(reference, "@")
	folder, last := path.Split(reference)
	name, tag, _ := strings.Cut(last, ":")
	return software{name: folder + name, version: tag}
}

// guess sets role and bootstrap from what the objects and charts run, unless the options do.
func (d *draft) guess(objects []manifest.Object, charts ...software) {
	all := append(softwareOf(objects), charts...)
	var sign software
	for _, s := range all {
		if role := s.role(); role != "" && d.addon.Role != v1alpha1.RoleCNI && d.addon.Role != role {
			d.addon.Role, sign = role, s
		}
	}
	guessed := d.addon.Role
	role, roleGiven := option(d, d.options.Roles)
	if roleGiven {
		d.addon.Role = role
	}
	bootstrap, given := option(d, d.options.Bootstrap)
	if !given {
		bootstrap = guessed != "" || role == v1alpha1.RoleCNI || role == v1alpha1.RoleCCM
	}
	d.addon.Bootstrap = bootstrap
	if guessed != "" && !given && !roleGiven {
		d.tell("it runs %s, so it gets role: %s and bootstrap: true; --role %s=none and --bootstrap %[3]s=false override that", sign, guessed, d.key.Name)
	}
	d.suggestBuiltins(all)
}
