package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// override is an annotation that replaces a fact.
type override struct {
	fact, name string
	set        func(f *Facts, value string) error
}

var overrides = [...]override{
	{"KubernetesMinor", "kubernetes-minor", sets(ParseMinor, func(f *Facts) *string { return &f.KubernetesMinor })},
	{"PodCIDRs", "pod-cidrs", sets(commaSeparated(parseCIDR), func(f *Facts) *[]string { return &f.PodCIDRs })},
	{"ServiceCIDRs", "service-cidrs", sets(commaSeparated(parseCIDR), func(f *Facts) *[]string { return &f.ServiceCIDRs })},
	{"IPFamilies", "ip-families", sets(parseFamilies, func(f *Facts) *[]string { return &f.IPFamilies })},
	{"Infrastructure", "infrastructure", sets(parseName, func(f *Facts) *string { return &f.Infrastructure })},
	{"Region", "region", sets(parseWord, func(f *Facts) *string { return &f.Region })},
	{"Distribution", "distribution", sets(parseName, func(f *Facts) *string { return &f.Distribution })},
	{"Hosted", "hosted", sets(parseBool, func(f *Facts) *bool { return &f.Hosted })},
	{"SharedNodes", "shared-nodes", sets(parseBool, func(f *Facts) *bool { return &f.SharedNodes })},
	{"CNI", "cni", sets(parseName, func(f *Facts) *string { return &f.CNI })},
	{"CCM", "ccm", sets(parseName, func(f *Facts) *string { return &f.CCM })},
	{"MetricsServer", "metrics-server", sets(parseName, func(f *Facts) *string { return &f.MetricsServer })},
	{"ManagedAddons", "managed-addons", sets(parseNames, func(f *Facts) *[]string { return &f.ManagedAddons })},
	{"CNIIngressRules", "cni-ingress-rules", sets(commaSeparated(parseRule), func(f *Facts) *[]IngressRule { return &f.CNIIngressRules })},
	{"Encapsulation", "encapsulation", sets(parseEncapsulation, func(f *Facts) *string { return &f.Encapsulation })},
	{"KubeProxy", "kube-proxy", sets(parseBool, func(f *Facts) *bool { return &f.KubeProxy })},
	{"DirectAPI", "direct-api", sets(parseEndpoint, func(f *Facts) *Endpoint { return &f.DirectAPI })},
	{"KubeletDir", "kubelet-dir", sets(parseDir, func(f *Facts) *string { return &f.KubeletDir })},
	{"CloudProvider", "cloud-provider", sets(parseName, func(f *Facts) *string { return &f.CloudProvider })},
	{"NodeCIDRs", "node-cidrs", sets(parseBool, func(f *Facts) *bool { return &f.NodeCIDRs })},
	{"NodeFiles", "node-files", sets(commaSeparated(parseDir), func(f *Facts) *[]string { return &f.NodeFiles })},
	{"CopiedSecret", "copied-secret", sets(parseWord, func(f *Facts) *string { return &f.CopiedSecret })},
	{"BareMetal", "bare-metal", sets(parseShare, func(f *Facts) *string { return &f.BareMetal })},
	{"OpenShift", "openshift", sets(parseBool, func(f *Facts) *bool { return &f.OpenShift })},
	{"IdentitySecret", "identity-secret", sets(parseObjectName, func(f *Facts) *string { return &f.IdentitySecret })},
	{"Datacenters", "datacenters", sets(commaSeparated(parseDatacenter), func(f *Facts) *[]string { return &f.Datacenters })},
	{"VSphereDrivers", "vsphere-drivers", sets(parseName, func(f *Facts) *string { return &f.VSphereDrivers })},
	{"Ignition", "ignition", sets(parseBool, func(f *Facts) *bool { return &f.Ignition })},
	{"IgnitionVersion", "ignition-version", sets(parseWord, func(f *Facts) *string { return &f.IgnitionVersion })},
	{"OS", "os", sets(parseName, func(f *Facts) *string { return &f.OS })},
}

// AnnotationFor returns the annotation that overrides a field of Facts, or "" if none does.
func AnnotationFor(fact string) string {
	for _, o := range overrides {
		if o.fact == fact {
			return v1alpha1.FactPrefix + o.name
		}
	}
	return ""
}

func sets[T any](parse func(string) (T, error), field func(*Facts) *T) func(*Facts, string) error {
	return func(f *Facts, text string) error {
		if text = strings.TrimSpace(text); text == "" {
			return errors.New("it is empty, and the word for nothing is none")
		}
		value, err := parse(text)
		if err == nil {
			*field(f) = value
		}
		return err
	}
}

// applyOverrides makes a fact with a malformed annotation unknown: falling back on what was found could flip it.
func (v *View) applyOverrides() {
	var known []string
	for _, o := range overrides {
		known = append(known, o.name)
		// These follow from other facts, whose annotations have been applied by now.
		switch o.fact {
		case "IPFamilies":
			v.findIPFamilies()
		case "Encapsulation":
			v.findEncapsulation()
		case "DirectAPI":
			v.findDirectAPI()
		}
		value, ok := v.Cluster.Annotations[v1alpha1.FactPrefix+o.name]
		if !ok {
			continue
		}
		key := "Facts." + o.fact
		delete(v.Unknown, key)
		delete(v.Unsure, key)
		if err := o.set(&v.Facts, value); err != nil {
			v.Unknown[key] = fmt.Sprintf("the Cluster's annotation %s%s is invalid: %v; correct or remove it", v1alpha1.FactPrefix, o.name, err)
			v.Warnings = append(v.Warnings, v.Unknown[key])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(v.Cluster.Annotations)) {
		if name, ok := strings.CutPrefix(key, v1alpha1.FactPrefix); ok && !slices.Contains(known, name) {
			v.Warnings = append(v.Warnings, fmt.Sprintf("the Cluster's annotation %s names no fact and is ignored; the facts are %s", key, strings.Join(known, ", ")))
		}
	}
}

var (
	wordPattern = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._]*$`)
	rulePattern = regexp.MustCompile(`^(?:(tcp|udp):(\d{1,5})(?:-(\d{1,5}))?|(all|\d{1,3}))$`)
)

func parseWord(text string) (string, error) {
	if !wordPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not one word of letters, digits, dots and dashes", text)
	}
	return unless("none", text), nil
}

func parseName(text string) (string, error) { return parseWord(strings.ToLower(text)) }

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return value, nil
}

// ParseMinor returns the minor of a Kubernetes version.
func ParseMinor(text string) (string, error) {
	if minor, _ := firstMinor([]string{text}); minor != "" {
		return minor, nil
	}
	return "", fmt.Errorf("%q is not a Kubernetes version such as 1.34", text)
}

// commaSeparated turns the parser of an item into that of a list.
func commaSeparated[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		items := []T{}
		if text == "none" {
			return items, nil
		}
		for item := range strings.SplitSeq(text, ",") {
			value, err := parse(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			items = append(items, value)
		}
		return items, nil
	}
}

func parseNames(text string) ([]string, error) {
	names, err := commaSeparated(parseWord)(text)
	slices.Sort(names)
	return names, err
}

func parseFamilies(text string) ([]string, error) {
	families := strings.Split(strings.ToLower(strings.ReplaceAll(text, " ", "")), ",")
	switch strings.Join(families, ",") {
	case ipv4, ipv6, ipv4 + "," + ipv6, ipv6 + "," + ipv4:
		return families, nil
	}
	return nil, fmt.Errorf("%q is not ipv4, ipv6 or both with a comma between", text)
}

func parseEncapsulation(text string) (string, error) {
	if mode := strings.ToLower(text); mode == "ipip" || mode == "vxlan" || mode == "none" {
		return unless("none", mode), nil
	}
	return "", fmt.Errorf("%q is neither ipip nor vxlan", text)
}

func parseRule(rule string) (IngressRule, error) {
	invalid := fmt.Errorf("%q is not a rule such as tcp:179, udp:4789-4790, 4 or all", rule)
	match := rulePattern.FindStringSubmatch(strings.ToLower(rule))
	if match == nil {
		return IngressRule{}, invalid
	}
	if match[4] != "" {
		return newRule(match[4], 0, maxPort), nil
	}
	from, errFrom := strconv.ParseUint(match[2], 10, 16)
	to, errTo := strconv.ParseUint(cmp.Or(match[3], match[2]), 10, 16)
	if errFrom != nil || errTo != nil || from > to {
		return IngressRule{}, invalid
	}
	return newRule(match[1], int64(from), int64(to)), nil
}
