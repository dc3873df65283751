package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

const (
	agentName = "fleet-agent"
	// agentLock ignores TMPDIR, because the ports that it guards are the whole machine's.
	agentLock = "/tmp/fitout-lab-agent.lock"
	// replacementWait is how long an agent that replaces another is held back, as a pod's start would hold it.
	replacementWait = 10 * time.Second
)

// agent is Fleet's real agent, kept running as a kubelet would keep its pod.
type agent struct {
	workload *Workload
	portEnv  []string
	release  func()

	// Only supervise touches these two, until done is closed.
	process    *process.Process
	deployment types.UID

	cancel context.CancelFunc
	done   chan struct{}
}

// StartAgent waits until Fleet has imported the cluster, runs the real agent and waits until that has registered.
// The agent is restarted if it crashes or Fleet imports the cluster again.
// With Fleet 0.12 from FLEET_DIR only one agent can run on a machine: this waits for any other to stop.
func (w *Workload) StartAgent(ctx context.Context) error {
	w.agentMu.Lock()
	defer w.agentMu.Unlock()
	if w.agent != nil {
		return fmt.Errorf("the agent of %s runs already", w.Name)
	}
	a := &agent{workload: w, release: func() {}}
	if err := a.claimPorts(ctx); err != nil {
		return fmt.Errorf("start the agent of %s: %w", w.Name, err)
	}
	if err := a.start(ctx); err != nil {
		a.stop()
		return err
	}
	w.agent = a
	return nil
}

// StopAgent kills the agent, as a lost node would. It does nothing if none runs.
func (w *Workload) StopAgent() {
	w.agentMu.Lock()
	defer w.agentMu.Unlock()
	if w.agent != nil {
		w.agent.stop()
		w.agent = nil
	}
}

// RestartAgent kills the agent and starts it again, without letting another lab have its ports in between.
func (w *Workload) RestartAgent(ctx context.Context) error {
	w.agentMu.Lock()
	defer w.agentMu.Unlock()
	if w.agent == nil {
		return fmt.Errorf("%s has no agent to restart; call StartAgent", w.Name)
	}
	w.agent.kill()
	return w.agent.start(ctx)
}

func (a *agent) start(ctx context.Context) error {
	w, l := a.workload, a.workload.lab
	if err := l.Wait(ctx, "Fleet to import "+w.Name, a.sync); err != nil {
		return err
	}
	var life context.Context
	life, a.cancel = context.WithCancel(l.life)
	a.done = make(chan struct{})
	go a.supervise(life)
	return l.Wait(ctx, "the agent of "+w.Name+" to register", func(ctx context.Context) error {
		deployment, err := a.findDeployment()
		if err != nil {
			return err
		}
		if err := w.Client.Get(ctx, client.ObjectKeyFromObject(deployment), &corev1.Secret{}); err != nil {
			return fmt.Errorf("%w; its log ends:\n%s", err, process.Tail(l.logPath(a.name()), 5))
		}
		return nil
	})
}

func (a *agent) name() string { return a.workload.Name + "-" + agentName }

// supervise looks only at the kubelet's cache while all is well, and tries again after any failure.
func (a *agent) supervise(ctx context.Context) {
	defer close(a.done)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			if err := a.sync(ctx); err != nil {
				a.workload.kubelet.log.Info("cannot run Fleet's agent", "cause", err.Error())
			}
		}
	}
}

// sync leaves one process running for the agent's present Deployment.
func (a *agent) sync(ctx context.Context) error {
	deployment, err := a.findDeployment()
	if a.process != nil {
		if err == nil && deployment.UID == a.deployment && a.process.Running() {
			return nil
		}
		a.process.Kill()
	}
	w := a.workload
	if err == nil {
		err = w.importRecorded(ctx, deployment.Namespace)
	}
	if err != nil {
		return err
	}
	// Fleet can write an old status over the record of an import, and then imports again within seconds.
	if a.process != nil && deployment.UID != a.deployment && time.Since(deployment.CreationTimestamp.Time) < replacementWait {
		return errors.New("its Deployment is new, and Fleet may yet replace it")
	}
	if w.nodes != nil && !w.nodes.runs(agentName, "") {
		return errors.New("no Pod of fleet-agent runs; it needs a Node whose taints it tolerates, and a network")
	}
	pod := deployment.Spec.Template.Spec
	kubeconfig, err := w.ServiceAccountKubeconfig(ctx, deployment.Namespace, pod.ServiceAccountName)
	if err != nil {
		return err
	}
	env := slices.Concat(w.lab.cleanEnv(), literalEnv(pod.Containers[0]), electionEnv("CATTLE"), a.portEnv, []string{
		"KUBECONFIG=" + kubeconfig,
		"NAMESPACE=" + deployment.Namespace,
		// A fixed name lets a restarted agent take its Lease back at once.
		"POD_NAME=" + agentName,
		// The numbers that Fleet's chart sets. With the default of one, a large chart holds up all the rest.
		"BUNDLEDEPLOYMENT_RECONCILER_WORKERS=50", "DRIFT_RECONCILER_WORKERS=50",
	})
	if w.checkInEvery > 0 {
		env = append(env, "CHECKIN_INTERVAL="+w.checkInEvery.String())
	}
	a.deployment = deployment.UID
	a.process, err = w.lab.spawn(a.name(), w.lab.Fleet.Agent, nil, env)
	return err
}

func (a *agent) findDeployment() (*appsv1.Deployment, error) {
	for _, object := range a.workload.kubelet.deployments.list() {
		if object.GetName() == agentName {
			return typed[appsv1.Deployment](object)
		}
	}
	return nil, errors.New("no Deployment fleet-agent yet; it needs a Fleet Cluster whose kubeConfigSecret leads here")
}

func literalEnv(container corev1.Container) []string {
	var env []string
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	return env
}

func (a *agent) kill() {
	if a.cancel != nil {
		a.cancel()
		<-a.done
	}
	if a.process != nil {
		a.process.Kill()
	}
}

func (a *agent) stop() {
	a.kill()
	a.release()
}

func (a *agent) claimPorts(ctx context.Context) (err error) {
	l := a.workload.lab
	// HelmOp and the variables for the agent's ports both came with Fleet 0.13.
	if l.HelmKind == "HelmApp" && l.Fleet.Supplied {
		a.release, err = l.claimFixedPorts(ctx, a.workload.Name)
		return err
	}
	addresses, err := l.freeAddresses(2)
	if err != nil {
		return err
	}
	a.portEnv = []string{
		"FLEET_AGENT_METRICS_BIND_ADDRESS=" + addresses[0], "FLEET_AGENT_PROBE_BIND_ADDRESS=" + addresses[1], "FLEET_AGENT_PPROF_DISABLED=true",
	}
	return nil
}

func (l *Lab) claimFixedPorts(ctx context.Context, workload string) (release func(), err error) {
	release, err = process.Lock(ctx, agentLock, func() {
		l.say("%s waits for another Fleet agent to free ports 8080 and 8081", workload)
	})
	if err != nil {
		return nil, err
	}
	// The agent of a killed lab outlives its lock by a moment.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	err = l.Wait(ctx, "ports 8080 and 8081", func(context.Context) error { return errors.Join(canListen(":8080"), canListen(":8081")) })
	if err != nil {
		release()
		return nil, fmt.Errorf("%w; the agent in FLEET_DIR cannot use others, so free them or unset that variable", err)
	}
	return release, nil
}

// importRecorded fails while Fleet may yet replace the agent. One that started now would register beside its successor.
func (w *Workload) importRecorded(ctx context.Context, namespace string) error {
	var config corev1.ConfigMap
	err := w.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: agentName}, &config)
	for _, object := range w.lab.fleetClusters.list() {
		c, _ := typed[fleetCluster](object) // the API server has validated it
		if strings.Contains(config.Data["config"], `"clientID":"`+c.Spec.ClientID+`"`) && c.importDue() {
			return fmt.Errorf("Fleet Cluster %s does not yet record its import", keyOf(object))
		}
	}
	return err
}
