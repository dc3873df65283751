package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

// obstacle says why a scheduled Pod would not start, or would end at once.
func (k *kubelets) obstacle(ctx context.Context, pod *corev1.Pod) (err error) {
	if k.options.Strict {
		err = k.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: cmp.Or(pod.Spec.ServiceAccountName, "default")}, &corev1.ServiceAccount{})
		for _, need := range needsOf(&pod.Spec) {
			err = errors.Join(err, need.check(ctx, k.client, pod.Namespace))
		}
	}
	if k.options.NoKubeProxy {
		err = errors.Join(err, k.reachesAPI(ctx, pod))
	}
	return err
}

// reachesAPI fails for a Pod that would dial the API server's Service while nothing serves its address.
func (k *kubelets) reachesAPI(ctx context.Context, pod *corev1.Pod) error {
	env := literalEnv(pod.Spec.Containers[0])
	if slices.Contains(env, "KUBERNETES_SERVICE_HOST="+loopback) && slices.Contains(env, "KUBERNETES_SERVICE_PORT="+strconv.Itoa(k.server.port)) {
		return nil
	}
	var config corev1.ConfigMap
	err := k.client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "cilium-config"}, &config)
	if config.Data["kube-proxy-replacement"] != "true" || !k.runsCilium(pod.Spec.NodeName) {
		return errors.Join(errors.New("nothing replaces kube-proxy, and the Pod is not given the API server's address"), err)
	}
	return nil
}

// need is a Secret or a ConfigMap that a Pod reads, and the keys that it must have.
type need struct {
	secret   bool
	name     string
	optional *bool
	keys     []string
}

func needsOf(pod *corev1.PodSpec) (needs []need) {
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	for _, c := range containers {
		for _, variable := range c.Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if ref := from.SecretKeyRef; ref != nil {
				needs = append(needs, need{true, ref.Name, ref.Optional, []string{ref.Key}})
			}
			if ref := from.ConfigMapKeyRef; ref != nil {
				needs = append(needs, need{false, ref.Name, ref.Optional, []string{ref.Key}})
			}
		}
		for _, from := range c.EnvFrom {
			if ref := from.SecretRef; ref != nil {
				needs = append(needs, need{true, ref.Name, ref.Optional, nil})
			}
			if ref := from.ConfigMapRef; ref != nil {
				needs = append(needs, need{false, ref.Name, ref.Optional, nil})
			}
		}
	}
	keys := func(items []corev1.KeyToPath, otherwise ...string) []string {
		if len(items) == 0 {
			return otherwise
		}
		return seq.Map(items, func(item corev1.KeyToPath) string { return item.Key })
	}
	for _, volume := range pod.Volumes {
		files := filesNamed(containers, volume.Name)
		if ref := volume.Secret; ref != nil {
			needs = append(needs, need{true, ref.SecretName, ref.Optional, keys(ref.Items, files...)})
		}
		if ref := volume.ConfigMap; ref != nil {
			needs = append(needs, need{false, ref.Name, ref.Optional, keys(ref.Items, files...)})
		}
		for _, from := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if ref := from.Secret; ref != nil {
				needs = append(needs, need{true, ref.Name, ref.Optional, keys(ref.Items)})
			}
			if ref := from.ConfigMap; ref != nil {
				needs = append(needs, need{false, ref.Name, ref.Optional, keys(ref.Items)})
			}
		}
	}
	return needs
}

// filesNamed returns the files of a volume that are mounted singly, or that an argument or a variable leads to.
func filesNamed(containers []corev1.Container, volume string) (files []string) {
	for _, c := range containers {
		words := strings.Fields(strings.Join(slices.Concat(c.Command, c.Args, literalEnv(c)), " "))
		for _, mount := range c.VolumeMounts {
			if mount.Name != volume {
				continue
			}
			if mount.SubPath != "" {
				files = append(files, mount.SubPath)
			}
			for _, word := range words {
				if _, file, _ := strings.Cut(word, strings.TrimSuffix(mount.MountPath, "/")+"/"); file != "" {
					files = append(files, file)
				}
			}
		}
	}
	return files
}

func (n need) check(ctx context.Context, c client.Client, namespace string) error {
	if ptr.Deref(n.optional, false) {
		return nil
	}
	var secret corev1.Secret
	var config corev1.ConfigMap
	object := client.Object(&config)
	if n.secret {
		object = &secret
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: n.name}, object); err != nil {
		return err
	}
	has := slices.Concat(slices.Sorted(maps.Keys(secret.Data)), slices.Sorted(maps.Keys(config.Data)), slices.Sorted(maps.Keys(config.BinaryData)))
	for _, key := range n.keys {
		if !slices.Contains(has, key) {
			return fmt.Errorf("%s has the keys %v, and not %s", n.name, has, key)
		}
	}
	return nil
}
