package cli_test

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/cli"
)

func TestTheExamplesOfTheAPIPagePlan(t *testing.T) {
	page, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	var input, stdout, stderr bytes.Buffer
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		input.WriteString("---\n" + string(block[1]))
	}
	const example = "../../examples/aws-kubeadm/"
	code := cli.Run([]string{"plan", "-f", "-", "-f", example + "class.yaml", "-f", example + "clusters.yaml"}, &input, &stdout, &stderr)
	if code != 0 || stderr.Len() > 0 || strings.Count(stdout.String(), " Deliver ") != 6 {
		t.Errorf("exit code %d\n%s%s", code, &stdout, &stderr)
	}
}
