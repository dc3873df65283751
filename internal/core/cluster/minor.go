package cluster

import "maps"

// On returns the view as it would be if the cluster ran that minor.
func (v View) On(minor string) View {
	if v.Facts.KubernetesMinor == minor {
		return v
	}
	facts, _ := v.Data["Facts"].(map[string]any)
	facts, v.Data, v.Unknown, v.Unsure = maps.Clone(facts), maps.Clone(v.Data), maps.Clone(v.Unknown), maps.Clone(v.Unsure)
	v.Facts.KubernetesMinor, v.Version, v.Upgrade = minor, "", Upgrade{}
	if facts != nil {
		facts["KubernetesMinor"], v.Data["Facts"] = minor, facts
	}
	delete(v.Unknown, "Facts.KubernetesMinor")
	delete(v.Unsure, "Facts.KubernetesMinor")
	return v
}
