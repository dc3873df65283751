package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Site is one CAPI Cluster's share of Fleet. It maps each of the cluster's releases onto one Fleet object, for one pass.
type Site struct {
	Client       *Client
	Builder      *Builder
	Cluster      types.NamespacedName
	ClusterUID   types.UID
	Registration Registration
	MirrorURL    string
	// HelmKind is asked only when something is written.
	HelmKind func() Kind
	// Share has clusters with the same content share an object.
	Share bool

	// objects are the cluster's, as Observe has last seen them.
	objects []Written
	placed  map[stepKey]placement
}

func (s *Site) request(once bool) Request {
	return Request{Cluster: s.Cluster, ClusterUID: s.ClusterUID, Fleet: s.Registration.Target, Once: once, MirrorURL: s.MirrorURL}
}

func (w Written) ref() inventory.Ref {
	return inventory.Ref{APIVersion: GroupVersion.String(), Kind: string(w.Kind), Namespace: w.Namespace, Name: w.Name}
}

// Carrier names the object that would deliver a release.
func (s *Site) Carrier(put deliver.Put) inventory.Ref {
	old, exists := s.present(put.Revision.Entry.Name, put.Release.Step)
	if s.Share || old.Shared {
		switch built, err := s.Build(put); {
		case err != nil && exists:
			return old.ref() // the write will say what is wrong, and what runs stays
		case built.share != nil:
			return Written{Kind: Kind(built.Object.Kind), Namespace: built.Object.Namespace, Name: built.share.common.Name}.ref()
		}
	}
	kind := Request{Revision: put.Revision, HelmKind: s.HelmKind(), MirrorURL: s.MirrorURL}.kindOf(put.Release)
	return Written{Kind: kind, Namespace: s.Registration.Target.Namespace, Name: ObjectName(s.Cluster, put.Revision.Entry.Name, put.Release.Step)}.ref()
}

// Marked reports whether annotations are those that the agent gives to the objects of a step.
func (s *Site) Marked(annotations map[string]string, addon, step string) bool {
	return DeliveredBy(annotations, ObjectName(s.Cluster, addon, step), s.Registration.AgentScope) || deliveredShared(annotations, addon, step)
}

// Marks are the labels and annotations that the agent gives to the objects of a step.
func (s *Site) Marks(addon, step string) (labels, annotations map[string]string) {
	old, _ := s.present(addon, step)
	return AgentMarks(cmp.Or(s.placed[stepKey{addon, step}].name, old.Name, ObjectName(s.Cluster, addon, step)), s.Registration.AgentScope)
}

// ValuesOwner is the name under which a step's values are stored on the cluster.
func (s *Site) ValuesOwner(addon, step string) string { return ObjectName(s.Cluster, addon, step) }

// Observe returns what the cache has of the cluster.
func (s *Site) Observe() deliver.Fleet {
	r := s.Registration
	observed := deliver.Fleet{Unregistered: r.Message, Stuck: r.Stuck, AgentLastSeen: r.AgentLastSeen, AgentProblem: r.AgentProblem, Hold: r.Hold, Layout: s}
	if r.Registered {
		observed.Cluster = r.Target.Namespace + "/" + r.Target.Name
	}
	once, continuous := s.request(true).Options(), s.request(false).Options()
	s.objects = s.withLeftovers(s.Client.Objects(s.Cluster))
	for _, o := range s.objects {
		report, reported := s.Client.Deployment(o)
		observed.Releases = append(observed.Releases, deliver.Delivered{
			Addon: o.Addon, Step: o.Step, Object: o.ref(), Target: o.Target, Revision: o.Revision, Version: o.Version, Sources: o.Sources,
			Name: o.Release, Namespace: o.ReleaseNamespace, Values: o.ValuesSecret,
			NamespaceMetadata: o.NamespaceMetadata, Timeout: o.Timeout, Redeployed: o.Redeployed, Shared: o.Shared,
			Once: o.Options == once, Paused: o.Paused, Outdated: o.Edited || o.Options != once && o.Options != continuous,
			Stray: !o.Derived && o.ClusterUID != s.ClusterUID, Misplaced: r.Registered && o.Namespace != r.Target.Namespace, Going: o.going(),
			Lost:    !s.Client.hasBundle(o) && o.Refused == "", // Fleet retries what it has refused
			Lingers: s.Client.lingers(o),
			Report:  reportOn(o, report, reported),
		})
	}
	return observed
}

// reportOn gives Fleet's words a type.
func reportOn(o Written, d Deployment, reported bool) deliver.Report {
	report := deliver.Report{Applied: d.Applied, Ready: d.Ready, Message: cmp.Or(d.Failure, d.NotReady), MoreMissing: d.Unlisted > 0}
	report.ValuesLost = o.Valueless != "" && d.ValuesHash == o.Valueless
	report.Restoring = report.ValuesLost && d.Forced != o.Forced
	if d.Missing != "" {
		report.Missing = inventory.ParseAll(strings.Split(d.Missing, "\n"))
	}
	if d.Drifted != "" {
		report.Drifted = strings.Split(d.Drifted, "\n")
	}
	switch {
	case !reported && accountRefusal.MatchString(o.Refused):
		report.Fault, report.Message = deliver.AccountRefused, o.Refused
	case !reported && chartRefusal.MatchString(o.Refused):
		report.Fault, report.Message = deliver.ChartRefused, o.Refused
	case !reported && isDownloadFailure(o.Refused):
		report.Fault, report.Message = deliver.FleetLacksChart, o.Refused
	case !reported && o.Refused != "":
		report.Fault, report.Message = deliver.NotAccepted, o.Refused
	case contentMissing.MatchString(d.Failure):
		report.Retrying = true
	case isUnfinishedInstall(d.Failure):
		report.Fault = deliver.Interrupted
	case o.Kind != KindBundle && isDownloadFailure(d.Failure):
		report.Fault = deliver.AgentLacksChart
	case d.Failure != "":
		report.Fault, report.TimedOut = deliver.NotApplied, waitTimeout.MatchString(d.Failure)
	}
	return report
}

func (s *Site) find(ref inventory.Ref) (Written, bool) {
	if i := slices.IndexFunc(s.objects, func(o Written) bool { return o.Shared && o.ref() == ref }); i >= 0 {
		return s.objects[i], true
	}
	return s.Client.written[Kind(ref.Kind)].get(ref.Namespace, ref.Name)
}

// Build returns what carries out a Put.
func (s *Site) Build(put deliver.Put) (Delivery, error) {
	request := s.request(put.Once)
	request.Revision, request.Target, request.HelmKind, request.ValuesNamespace = put.Revision, put.Target, s.HelmKind(), put.ValuesNamespace
	if old, _ := s.present(put.Revision.Entry.Name, put.Release.Step); put.Redeploy {
		request.Redeploy = old.nextForced()
	}
	built, err := s.Builder.Build(request, put.Release)
	if err == nil {
		built.share = s.shareOf(built.Object, request, put)
	}
	return built, err
}

// Hand gives Fleet what Build has returned. A shared object is written a moment later, with the changes of other clusters.
func (s *Site) Hand(ctx context.Context, built Delivery) error {
	if share := built.share; share != nil {
		s.Client.groups.change(share.key(), s.Cluster, &share.common, put(share.member))
		return nil
	}
	return s.Client.Apply(ctx, built.Object)
}

// Ask carries out a request about a release, unless that is gone.
func (s *Site) Ask(ctx context.Context, ask deliver.Ask) error {
	object, exists := s.find(ask.Release.Object)
	if !exists {
		return nil
	}
	if object.Shared && ask.Verb != deliver.Nudge && s.askShared(object, ask) {
		return nil
	}
	type fields = map[string]any
	spec, labels := fields{"paused": nil}, fields{}
	switch ask.Verb {
	case deliver.Withdraw:
		return s.Client.Delete(ctx, object)
	case deliver.Nudge:
		return s.Client.patch(ctx, object, types.MergePatchType, json.RawMessage(nudgePatch(time.Now())))
	case deliver.Pause:
		spec["paused"] = true
	case deliver.Resume:
	case deliver.Repair:
		// The agent does not repair drift that it finds on resuming.
		spec["forceSyncGeneration"] = object.nextForced()
	case deliver.Unkeep:
		spec["keepResources"], labels[v1alpha1.TargetLabel] = false, deliver.Unkept
	case deliver.Keep:
		// The agent may have applied an Unkeep without reporting it, and must not take this for what it had before.
		spec["keepResources"], spec["forceSyncGeneration"], labels[v1alpha1.TargetLabel] = true, object.nextForced(), deliver.Kept
	}
	if object.Kind != KindBundle {
		spec["labels"] = labels
	}
	return s.Client.patch(ctx, object, types.MergePatchType, fields{"metadata": fields{"labels": labels}, "spec": spec})
}

// Registration is a CAPI Cluster's place in Fleet.
type Registration struct {
	// Registered says that its Fleet Cluster exists and has Target's label.
	Registered bool
	// Message says, if not, what is awaited and what to do.
	Message string
	// Stuck says that it will not be registered unless someone acts.
	Stuck  bool
	Target Target
	// AgentScope is the Fleet Cluster's spec.agentNamespace, or before that exists, what it is expected to be.
	AgentScope string
	// AgentLastSeen is zero until an agent has checked in.
	AgentLastSeen time.Time
	// AgentProblem is Fleet's reason for not having installed the agent, if it gives one.
	AgentProblem string
	Hold         deliver.Hold
}
