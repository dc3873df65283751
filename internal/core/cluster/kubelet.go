package cluster

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
)

const k0sDataDir = "/var/lib/k0s"

func (v *View) findKubeletDir(p *parts) {
	const fact = "KubeletDir"
	if !v.need(p.controlPlane.kindOnly(), fact) {
		return
	}
	switch v.Facts.Distribution {
	case "microk8s":
		v.Facts.KubeletDir = "/var/snap/microk8s/common/var/lib/kubelet"
		return
	case "k0s", "k0smotron":
	default:
		v.Facts.KubeletDir = "/var/lib/kubelet"
		return
	}
	known := v.need(p.poolList, fact)
	var dirs []string
	for _, pool := range p.sortedPools(v.Facts.Hosted) {
		known = v.need(pool.bootstrap, fact) && known
		if config := pool.bootstrap.settings(); !pool.isControlPlane() {
			dirs = append(dirs, k0sKubeletDir(config.texts("args")))
		} else if !v.Facts.Hosted {
			dirs = append(dirs, k0sKubeletDir(config.texts("k0sConfigSpec", "args")))
		}
	}
	switch dir := common(dirs); {
	case !known:
	case dir == Mixed:
		v.need(part{unknown: "the node pools give k0s different folders for the kubelet; give all the same --kubelet-root-dir"}, fact)
	default:
		v.Facts.KubeletDir = cmp.Or(dir, k0sKubeletDir(nil))
	}
}

var (
	k0sDirFlag = regexp.MustCompile(`(?:^|[\s="'])--(root-dir|kubelet-root-dir|data-dir)[=\s]+["']?(/[^\s"']*)`)
	dirPattern = regexp.MustCompile(`^(/[-A-Za-z0-9._]+)+/?$`)
)

// k0sKubeletDir reads the arguments as one line, which is how the provider passes them on. A root-dir among the kubelet's extra arguments wins.
func k0sKubeletDir(args []string) string {
	flags := map[string]string{"data-dir": k0sDataDir}
	for _, match := range k0sDirFlag.FindAllStringSubmatch(strings.Join(args, " "), -1) {
		flags[match[1]] = path.Clean(match[2])
	}
	return cmp.Or(flags["root-dir"], flags["kubelet-root-dir"], path.Join(flags["data-dir"], "kubelet"))
}

func parseDir(text string) (string, error) {
	if !dirPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not a full path such as /var/lib/kubelet", text)
	}
	return path.Clean(text), nil
}
