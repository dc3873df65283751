package preview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/fleet/bundle"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// Management is what a command with a management cluster knows beyond files: Fleet's Helm, and the way to each cluster.
type Management struct {
	helm      render.Helm
	client    client.Reader
	inquiries *memo.Cache[*render.Inquiry]
	// misses counts the clusters that did not answer since one last did.
	misses atomic.Int32
}

// ReadManagement always returns a Management. The error says why it takes Fleet to be the newest.
func ReadManagement(ctx context.Context, c client.Client) (*Management, error) {
	helm, err := bundle.ReadHelm(ctx, c)
	if err != nil {
		// Anyone may use discovery, which at least shows Fleet 0.12.
		if bundle.LacksHelmOps(c.RESTMapper()) {
			helm, err = render.Helm3, nil
		} else {
			err = fmt.Errorf("%w; charts are rendered as by the newest Fleet", err)
		}
	}
	return &Management{helm: helm, client: c, inquiries: memo.New[*render.Inquiry](64)}, err
}

// Use has charts rendered as that management cluster's Fleet will render them.
func (p *Previewer) Use(m *Management) { p.Helm, p.management = m.helm, m }

// Render renders a target for a Snapshot's cluster. The cluster is asked only if it can be, and a chart has a question.
func (p *Previewer) Render(ctx context.Context, s *deliver.Snapshot, rev *revision.Revision, target v1alpha1.Target) ([]render.Release, error) {
	on := func(cluster render.Cluster) ([]render.Release, error) {
		return p.Renderer.On(cluster).Addon(ctx, rev, target)
	}
	s.Helm = p.Helm
	known := s.ForCharts(rev)
	releases, err := on(known)
	if p.management == nil || !rev.HasCharts() || !render.MayMend(err) && !slices.ContainsFunc(releases, func(r render.Release) bool { return r.Open.Asked() }) {
		return releases, err
	}
	key := Key(s.Cluster)
	inquiry, _ := p.management.inquiries.Get(key.String(), func() (*render.Inquiry, error) {
		return &render.Inquiry{Live: &remote{Management: p.management, key: key}}, nil
	})
	return inquiry.Render(ctx, rev, known, on)
}

// remote is a workload cluster, reached as the manager reaches it.
type remote struct {
	*Management
	key      types.NamespacedName
	workload *workload.Client
}

// A laptop or a CI job often has no route to any cluster, and must not wait for each.
const (
	mostMisses    = 4
	remoteTimeout = 5 * time.Second
)

func (r *remote) Serves(ctx context.Context) (version string, apis []string, err error) {
	if r.misses.Load() >= mostMisses {
		return "", nil, errors.New("no cluster answers")
	}
	var secret corev1.Secret
	if err := r.client.Get(ctx, types.NamespacedName{Namespace: r.key.Namespace, Name: workload.KubeconfigSecret(r.key.Name)}, &secret); err != nil {
		return "", nil, err
	}
	if r.workload, err = workload.NewClient(secret.Data[workload.KubeconfigKey]); err != nil {
		return "", nil, err
	}
	defer r.workload.Close()
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	if version, apis, err = r.workload.Serves(ctx); err != nil {
		r.misses.Add(1)
	} else {
		r.misses.Store(0)
	}
	return version, apis, err
}

func (r *remote) GetAll(ctx context.Context, refs []inventory.Ref) ([]*unstructured.Unstructured, error) {
	defer r.workload.Close()
	return r.workload.GetAll(ctx, refs)
}

// Unpreviewed says what could not be previewed of an add-on's releases.
func Unpreviewed(rev *revision.Revision, releases []render.Release) (warnings []string) {
	for _, release := range releases {
		warnings = append(warnings, release.Warnings(rev)...)
	}
	return warnings
}
