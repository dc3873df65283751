package words

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"calico", "aws-ccm", "aws-ebs-csi", "olm", "name", "selector", "valuesFrom", "values"}
	for word, want := range map[string]string{
		"calcio": "calico", "Calico": "calico", "aws-cmm": "aws-ccm", "aws-ebs": "", "oml": "olm", "naem": "name",
		"selecter": "selector", "value": "values", "valueFrom": "valuesFrom", "cilium": "", "": "", "x": "", "calico": "",
	} {
		if got, ok := Nearest(word, known); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}

func TestHintDoesNotDependOnOrder(t *testing.T) {
	for _, known := range [][]string{{"eu-1", "eu-2"}, {"eu-2", "eu-1"}} {
		if got := Hint("eu-3", known); got != `; did you mean "eu-1"?` {
			t.Errorf("Hint among %v = %q", known, got)
		}
	}
	if got := Hint("anything", nil); got != "" {
		t.Errorf("Hint without known words = %q", got)
	}
}

func TestSlip(t *testing.T) {
	for word, want := range map[string]bool{"Configmap": true, "ConfigMaps": true, "CnofigMap": true, "ConfigMap": false, "Config": false} {
		if got := Slip(word, "ConfigMap"); got != want {
			t.Errorf("Slip(%q) = %v", word, got)
		}
	}
}
