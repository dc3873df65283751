package cluster

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/words"
)

const (
	// standIn marks a value that only the live cluster has.
	standIn  = "known-only-live"
	endpoint = "controlPlaneEndpoint"
)

// LateField is a field of Data that is missing, and that Cluster API or a provider fills in while it builds a cluster.
type LateField struct {
	Path []string
	// Certain says that every live cluster gets it, and that a template names it.
	Certain bool
	standIn any
	// partly says that it is a list which is there, but whose items lack keys.
	partly bool
}

func (f LateField) String() string { return "." + strings.Join(f.Path, ".") }

// lateFields are those whose shape is known. A template may reach them through a variable, or with and range.
var lateFields = func() []LateField {
	var all []LateField
	add := func(roots, path string, value any) {
		for root := range strings.FieldsSeq(roots) {
			all = append(all, LateField{Path: strings.Split(root+".spec."+path, "."), standIn: value})
		}
	}
	const providers = "InfraCluster ControlPlane"
	add("Cluster "+providers, endpoint+".host", standIn+".invalid")
	add("Cluster "+providers, endpoint+".port", int64(6443))
	for _, field := range []string{"apiGroup", "kind", "name"} {
		add("Cluster", "infrastructureRef."+field, standIn)
		add("Cluster", "controlPlaneRef."+field, standIn)
	}
	const cidr = "192.0.2.0/24"
	add(providers, "network.vpc.id", standIn)
	add(providers, "network.vpc.cidrBlock", cidr)
	add(providers, "network.subnets", []any{map[string]any{"id": standIn, "resourceID": standIn, "availabilityZone": standIn, "cidrBlock": cidr, "isPublic": false}})
	for _, field := range []string{"id", "name", "resourceGroup"} {
		add("InfraCluster", "networkSpec.vnet."+field, standIn)
	}
	add("InfraCluster", "networkSpec.vnet.cidrBlocks", []any{cidr})
	add("InfraCluster", "networkSpec.subnets", []any{map[string]any{"id": standIn, "name": standIn, "role": "node", "cidrBlocks": []any{cidr}}})
	return all
}()

// providersFill matches the other places where providers put what they have made: networks, load balancers, and names and IDs.
var providersFill = regexp.MustCompile(`^\.(InfraCluster|ControlPlane)\.spec\..*((?i:network|loadbalancer|resourcegroup|clustername)|(\.id|I[Dd]|ARN|Arn)$)`)

// LateFields lists those that a template with these paths may read.
func (v View) LateFields(paths [][]string) []LateField {
	var found []LateField
	add := func(field LateField) {
		known := slices.ContainsFunc(found, func(other LateField) bool { return below(other.Path, field.Path) || below(field.Path, other.Path) })
		if !known && (field.partly || v.lacks(field.Path)) {
			found = append(found, field)
		}
	}
	for _, path := range paths {
		for _, field := range lateFields {
			if below(field.Path, path) {
				field.Certain = slices.Contains(path, endpoint)
				add(v.completing(field))
			}
		}
		if field := (LateField{Path: path, standIn: standIn}); providersFill.MatchString(field.String()) && !misspelt(path) {
			add(field)
		}
	}
	return found
}

// completing gives a list that is there a stand-in of its own items, with the keys that they lack. A user lists subnets, and gets their IDs.
func (v View) completing(field LateField) LateField {
	model, isList := field.standIn.([]any)
	given := fields(v.Data).list(field.Path...)
	if !isList || len(given) == 0 {
		return field
	}
	var items []any
	for _, item := range given {
		whole := maps.Clone(model[0].(map[string]any))
		maps.Copy(whole, item)
		items, field.partly = append(items, whole), field.partly || len(whole) > len(item)
	}
	field.standIn = items
	return field
}

// dropBlankEndpoints takes out the `host: ""` that some providers have at first, so that a template waits for the real one.
// Once the Cluster has its endpoint, one that is still blank stays so for good.
func (v View) dropBlankEndpoints() {
	if fields(v.Data).text("Cluster", "spec", endpoint, "host") != "" {
		return
	}
	for _, root := range []string{"InfraCluster", "ControlPlane"} {
		given := fields(v.Data).at(root, "spec", endpoint)
		if given.text("host") == "" {
			delete(given, "host")
		}
		if given.number("port") == 0 {
			delete(given, "port")
		}
	}
}

func below(path, parent []string) bool {
	return len(path) >= len(parent) && slices.Equal(path[:len(parent)], parent)
}

// misspelt reports whether a path leaves those of lateFields by a slip of the hand.
func misspelt(path []string) bool {
	return slices.ContainsFunc(lateFields, func(field LateField) bool {
		for i := range min(len(path), len(field.Path)) {
			if path[i] != field.Path[i] {
				return words.Slip(path[i], field.Path[i])
			}
		}
		return false
	})
}

// lacks reports whether a field is missing from an object that the cluster has, and is no misspelling of one that is there.
func (v View) lacks(path []string) bool {
	parent := fields(v.Data).at(path[0])
	if len(parent) == 0 {
		return false
	}
	for _, key := range path[1:] {
		if parent[key] == nil {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(parent)), func(present string) bool { return words.Slip(key, present) })
		}
		if parent = parent.at(key); parent == nil {
			break
		}
	}
	return false
}

// WithStandIns returns the view with a marked value for each of those fields.
func (v View) WithStandIns(late []LateField) View {
	v.Data = maps.Clone(v.Data)
	for _, field := range late {
		parent, last := fields(v.Data), len(field.Path)-1
		for _, key := range field.Path[:last] {
			child := cloned(parent.at(key))
			parent[key], parent = child, child
		}
		parent[field.Path[last]] = field.standIn
	}
	return v
}
