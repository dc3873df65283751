package bundles_test

import (
	"fmt"
	"path"
	"testing"

	. "github.com/onsi/gomega"
)

var openStack = privateCloud{
	kind: "OpenStackCluster", ccm: "openstack-ccm", csi: "openstack-cinder-csi",
	spec: "identityRef: {type: Secret, name: login, cloudName: main}",
	login: func(password string) map[string]string {
		return map[string]string{"clouds.yaml": "clouds: {main: {auth: {password: " + password + "}}}", "cacert": "a certificate"}
	},
	other:   "[{clusterSecret: other, key: clouds.yaml, path: credentials.clouds}, {clusterSecret: other, key: cacert, path: credentials.cacert, optional: true}]",
	readers: []string{"DaemonSet/openstack-cloud-controller-manager", "Deployment/openstack-cinder-csi-controllerplugin", "DaemonSet/openstack-cinder-csi-nodeplugin"},
}

func TestOpenStacksCloudConfig(t *testing.T) {
	t.Parallel()
	const (
		ref    = "identityRef: {name: login, cloudName: main}"
		clouds = "clouds:\n  main:\n    auth: {project_id: 0123, password: 'a\"b\\c {{ .x }} ${y}'}\n\n"
		global = "cloud = \"main\"\nclouds-file = \"/etc/config/clouds.yaml\"\n"
		end    = "use-clouds = \"true\"\n"
	)
	for name, c := range map[string]struct {
		shape
		spec, entry, clouds, cacert string
		// global and the sections of both are in both files, and more only in the cloud controller's.
		global, both, more string
	}{
		"plain":          {spec: ref, clouds: clouds, global: global},
		"a CA":           {spec: ref, clouds: clouds, cacert: "PEM\n", global: "ca-file = \"/etc/config/cacert\"\n" + global},
		"a blank CA":     {spec: ref, clouds: clouds, cacert: "\n", global: global},
		"a CA elsewhere": {spec: ref, clouds: "clouds: {main: {cacert: /home/me/ca}}", global: "ca-file = \"/etc/ssl/certs/ca-certificates.crt\"\n" + global},
		"no checks":      {spec: ref, clouds: "clouds: {main: {verify: false}}", global: global + "tls-insecure = \"true\"\n"},
		"another's":      {spec: ref, clouds: "clouds: {main: {}, other: {verify: false}}", global: global},
		"a region":       {spec: `identityRef: {name: login, cloudName: main, region: 'a"b'}`, clouds: clouds, global: global + "region = \"a\\\"b\"\n"},
		"a network":      {spec: ref + ", externalNetwork: {id: n1}", clouds: clouds, global: global, more: "[LoadBalancer]\nfloating-network-id = \"n1\"\n"},
		"its name":       {spec: ref + ", externalNetwork: {filter: {name: n}}", clouds: clouds, global: global},
		"none, v1beta1":  {spec: ref + ", disableExternalNetwork: true", clouds: clouds, global: global, more: "[LoadBalancer]\ninternal-lb = \"true\"\n"},
		"none, v1beta2":  {spec: ref + ", enableExternalNetwork: false", clouds: clouds, global: global, more: "[LoadBalancer]\ninternal-lb = \"true\"\n"},
		"IPv6 first":     {shape: shape{cidrs: `["fd00::/56", 10.1.0.0/16]`}, spec: ref, clouds: clouds, global: global, more: "[Networking]\naddress-sort-order = \"::/0\"\n"},
		"a class":        {spec: ref, entry: `values: {cloudConfig: {'loadBalancerClass "dmz"': {k: v}}}`, clouds: clouds, global: global, both: "[LoadBalancerClass \"dmz\"]\nk = \"v\"\n"},
		"values":         {spec: ref, entry: "values: {cloudConfig: {global: {k: [a, b]}, metadata: null}}", clouds: clouds, global: global + "k = \"a\"\nk = \"b\"\n"},
	} {
		t.Run(name, func(t *testing.T) {
			keys, want := map[string]string{"clouds.yaml": c.clouds}, map[string]string{"clouds.yaml": c.clouds, "cloud.conf": "[Global]\n" + c.global + end + c.both}
			if c.cacert != "" {
				keys["cacert"] = c.cacert
			}
			if len(c.cacert) > 1 {
				want["cacert"] = c.cacert
			}
			r, g := renderConfig(t, openStack.with(c.shape, c.spec)+openStack.both(c.entry)+labelledLogin("login", keys)), NewWithT(t)
			g.Expect(r.secretData(t, "cinder-csi-cloud-config")).To(Equal(want))
			want["cloud.conf"] += c.more
			g.Expect(r.secretData(t, "cloud-config")).To(Equal(want))
		})
	}
}

func TestOpenStacksPodsFindTheirFiles(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	for _, minor := range []int{30, 32, 33, 36} {
		r := renderSecrets(t, openStack.with(shape{minor: fmt.Sprint("1.", minor)}, "")+openStack.both(""))
		for _, reader := range openStack.readers {
			pod := r.pod(t, reader)
			secrets, mounted, env := map[string]bool{}, []string{}, map[string]string{}
			for _, volume := range pod.Volumes {
				secrets[volume.Name] = volume.Secret != nil && r["Secret/"+volume.Secret.SecretName] != nil
			}
			driver := pod.Containers[len(pod.Containers)-1]
			for _, mount := range driver.VolumeMounts {
				if g.Expect(secrets).To(HaveKey(mount.Name)); secrets[mount.Name] {
					mounted = append(mounted, mount.MountPath)
				}
			}
			for _, variable := range driver.Env {
				env[variable.Name] = variable.Value
			}
			g.Expect(mounted).To(And(ContainElement("/etc/config"), ContainElement(path.Dir(env["CLOUD_CONFIG"]))), "%s on 1.%d", reader, minor)
			g.Expect(env).NotTo(HaveKeyWithValue("CLUSTER_NAME", Not(Equal("default-c"))))
		}
	}
}
