package engine

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// generators finds the functions whose result differs at each call.
var generators = regexp.MustCompile(`\b(rand(Alpha|AlphaNum|Ascii|Numeric|Bytes|Int)|uuidv4|shuffle|gen(PrivateKey|CA|SelfSignedCert|SignedCert)(WithKey)?|bcrypt|htpasswd|encryptAES)\b|[({|=][-\s]*(now|keys|values)\b|\{\{-?\s*[^-/\s][^}\n]*\bnow\b|\bdate\s.*\bnow\b`)

// generatesIn looks at text that is no template, but that tpl can run.
func generatesIn(text []byte) bool {
	return bytes.Contains(text, []byte("{{")) && generators.Match(text)
}

func filesGenerate(in *chart.Chart) bool {
	return slices.ContainsFunc(in.Files, func(file *chart.File) bool { return !strings.HasPrefix(file.Name, "crds/") && generatesIn(file.Data) }) ||
		slices.ContainsFunc(in.Dependencies(), filesGenerate)
}

// standIns replace those functions. Each result depends on the arguments alone, so two renders differ only where
// their inputs do: a certificate changes with its names, and a checksum with the rest of what it covers.
type standIns struct {
	// nonce makes them all differ from those of another render.
	nonce string
	// used says that a chart has called one.
	used bool
}

type certificate struct{ Cert, Key string }

func (s *standIns) text(args ...any) string {
	s.used = true
	return "generated-" + digest.Of(12, s.nonce, fmt.Sprintf("%v", args))
}

func (s *standIns) functions(objects map[inventory.Ref][]byte) template.FuncMap {
	letters := func(word string) func(int) string {
		return func(length int) string {
			s.used = true
			if s.nonce != "" {
				return strings.Repeat(word[1:2], max(length, 0))
			}
			return strings.Repeat(word, max(length, 0)/len(word)+1)[:max(length, 0)]
		}
	}
	sign := func(args ...any) certificate { return certificate{s.text("certificate", args), s.text("key", args)} }
	random := letters("generated")
	all := template.FuncMap{
		"randAlpha": random, "randAlphaNum": random, "randAscii": random, "randNumeric": letters("12"),
		"randBytes":     func(length int) string { return base64.StdEncoding.EncodeToString([]byte(random(length))) },
		"randInt":       func(least, _ int) int { s.used = true; return least },
		"uuidv4":        func() string { return "00000000-0000-4000-8000-" + letters("01")(12) },
		"shuffle":       func(text string) string { s.used = true; return text },
		"now":           func() time.Time { s.used = true; return time.Date(2000+len(s.nonce), 1, 1, 0, 0, 0, 0, time.UTC) },
		"genPrivateKey": s.text, "bcrypt": s.text, "encryptAES": s.text,
		"htpasswd": func(user string, args ...any) string { return user + ":" + s.text(args) },
		// The real one wants PEM, which a stand-in is not.
		"buildCustomCert": func(cert, key string) (certificate, error) {
			plainCert, err := base64.StdEncoding.DecodeString(cert)
			if err != nil {
				return certificate{}, err
			}
			plainKey, err := base64.StdEncoding.DecodeString(key)
			return certificate{string(plainCert), string(plainKey)}, err
		},
		// These two follow Go's order of a map, which is random.
		"keys": func(dicts ...map[string]any) []string {
			return slices.Concat(seq.Map(dicts, func(dict map[string]any) []string { return slices.Sorted(maps.Keys(dict)) })...)
		},
		"values": func(dict map[string]any) []any {
			return seq.Map(slices.Sorted(maps.Keys(dict)), func(key string) any { return dict[key] })
		},
		// Helm's engine takes either functions of ours or a client for its own lookup.
		"lookup": knownObjects{objects: objects}.lookup,
	}
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		all[name], all[name+"WithKey"] = sign, sign
	}
	return all
}

func (k knownObjects) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	k.ref = inventory.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace}
	if name == "" {
		list, err := k.List(context.Background(), metav1.ListOptions{})
		return list.UnstructuredContent(), err
	}
	object, err := k.Get(context.Background(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return map[string]any{}, nil
	}
	return object.UnstructuredContent(), err
}
