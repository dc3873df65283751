package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

// keepRunning runs an operator's real program as its Pod says, and again a second after it ends.
func (k *kubelets) keepRunning(ctx context.Context, pod *corev1.Pod) error {
	key, container := keyOf(pod), pod.Spec.Containers[0]
	if last := k.processes[key]; k.programs[container.Name] == "" || last != nil && last.Running() {
		return nil
	}
	kubeconfig, err := k.server.ServiceAccountKubeconfig(ctx, pod.Namespace, pod.Spec.ServiceAccountName)
	if err != nil {
		return err
	}
	nobody, err := k.lab.freeAddresses(1)
	if err != nil {
		return err
	}
	// OLM's catalog operator would look up the name of a catalog's Service. This proxy refuses it first.
	env, expansions := append(k.lab.cleanEnv(), "KUBECONFIG="+kubeconfig, "GRPC_PROXY=socks5://"+nobody[0]), []string(nil)
	for _, variable := range container.Env {
		value, err := valueOf(variable, pod)
		if err != nil {
			return err
		}
		env, expansions = append(env, variable.Name+"="+value), append(expansions, "$("+variable.Name+")", value)
	}
	args := slices.Concat(seq.Map(container.Args, strings.NewReplacer(expansions...).Replace), outsidePod(container.Name, kubeconfig))
	running, err := k.lab.spawn(k.server.Name+"-"+container.Name, k.programs[container.Name], args, env)
	if err != nil {
		return err
	}
	k.processes[key] = running
	go func() {
		<-running.Done()
		k.pods.queue.AddAfter(key, time.Second)
	}()
	return nil
}

func valueOf(variable corev1.EnvVar, pod *corev1.Pod) (string, error) {
	if variable.ValueFrom == nil {
		return variable.Value, nil
	}
	if field := variable.ValueFrom.FieldRef; field != nil {
		if value, ok := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace}[field.FieldPath]; ok {
			return value, nil
		}
	}
	return "", fmt.Errorf("the lab cannot fill in the variable %s of Pod %s", variable.Name, keyOf(pod))
}

// outsidePod is the flags that stand for a Pod's mounted ServiceAccount and its own network.
func outsidePod(container, kubeconfig string) []string {
	return map[string][]string{
		"tigera-operator":  {"-enable-leader-election=false"},
		"catalog-operator": {"--kubeconfig=" + kubeconfig},
		"cert-manager-controller": {
			"--kubeconfig=" + kubeconfig, "--metrics-listen-address=" + loopback + ":0", "--internal-healthz-listen-address=" + loopback + ":0",
		},
	}[container]
}
