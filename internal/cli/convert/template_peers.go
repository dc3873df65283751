package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	strictjson "sigs.k8s.io/json"

	"github.com/fitout-dev/fitout/internal/content/engine"
)

var (
	caaphDialect = peerDialect(true, [][2]string{{".Cluster", ".Cluster"}, {".ControlPlane", ".ControlPlane"}, {".InfraCluster", ".InfraCluster"}})

	// alwaysThere has the endpoint too, because the manager waits for it only if it is read directly.
	alwaysThere = regexp.MustCompile(`^\.\w+$|^\.Cluster\.(apiVersion|kind|spec(\.controlPlaneEndpoint(\.host|\.port)?)?|metadata(\.(name|namespace|labels|annotations))?)$`)
	// hiddenKey finds, in an action, a key that fitout's templates do not see.
	hiddenKey = regexp.MustCompile(`\{\{[^}]*[."](status|uid|generation|resourceVersion|creationTimestamp|ownerReferences|finalizers)\b`)
)

// peerDialect is that of a tool whose templates see a cluster's objects whole, under the given roots.
func peerDialect(lenient bool, roots [][2]string) dialect {
	return dialect{left: "{{", right: "}}", lenient: lenient, context: func(t *translator, root, path string) string {
		if path == "" {
			var pairs []string
			for _, rename := range roots {
				pairs = append(pairs, fmt.Sprintf("%q $%s", rename[0][1:], rename[1]))
			}
			return call("dict", pairs...)
		}
		path = t.rooted(path, roots)
		if keys := strings.Split(path, "."); t.lenient && !alwaysThere.MatchString(path) {
			return dig(root+"."+keys[1], keys[2:])
		}
		return root + path
	}}
}

// translatePeer also refuses a template that reads what fitout does not show, because dig would take that for absent.
func (d *draft) translatePeer(field, source string, from dialect) (string, error) {
	text, err := d.translate(field, source, from, "")
	if err != nil {
		return "", err
	}
	paths, err := engine.Reads(text)
	for _, path := range paths {
		name := "." + strings.Join(path, ".")
		if moved := movedBelow(name, text); moved != "" {
			return "", fmt.Errorf("it may read a field that v1beta2 has moved, through a variable or a with; write %s in full and convert again", moved)
		}
		whole := len(path) < 2 || len(path) == 2 && path[1] == "metadata"
		if found := hiddenKey.FindStringSubmatch(source); whole && found != nil {
			name = found[1]
		} else if whole || isShown(path) {
			continue
		}
		return "", fmt.Errorf("it reads %s, and fitout's templates see only an object's name, namespace, labels, annotations and spec, a Cluster's as in v1beta2", name)
	}
	return text, err
}

// movedBelow returns a v1beta1 field under the path whose last keys the template reads from dot or a variable, where they cannot be rewritten.
func movedBelow(path, template string) string {
	for _, move := range reshaped {
		rest, below := strings.CutPrefix(move[0], path+".")
		for keys := strings.Split(rest, "."); below && len(keys) > 0; keys = keys[1:] {
			direct := regexp.MustCompile(`(\$\w+|[ (])\.` + strings.Join(keys, `\.`) + `\b`)
			if direct.MatchString(template) || strings.Contains(template, `(dig "`+strings.Join(keys, `" "`)+`" nil (or `) {
				return move[0]
			}
		}
	}
	return ""
}

// isShown reports whether a path of two keys or more can lead to something in a template's data.
func isShown(path []string) bool {
	switch {
	case path[1] == "metadata":
		return slices.Contains([]string{"name", "namespace", "labels", "annotations"}, path[2])
	case path[1] != "spec" || path[0] != clusterv1.ClusterKind:
		return slices.Contains([]string{"apiVersion", "kind", "spec"}, path[1])
	}
	var probe any
	for _, key := range slices.Backward(path[2:]) {
		probe = map[string]any{key: probe}
	}
	unknown, _ := strictjson.UnmarshalStrict([]byte(asJSON(probe)), &clusterv1.ClusterSpec{}, strictjson.DisallowUnknownFields) // a wrong type fails when the template runs
	return len(unknown) == 0
}
