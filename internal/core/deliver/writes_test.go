package deliver_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/deliver"
)

func TestANewClusterSavesItsRecordOnceBeforeItsPuts(t *testing.T) {
	w := newWorld(t)
	w.give(addon{name: "app", main: "ConfigMap default/app"}, addon{name: "dns", main: "ConfigMap default/dns"})
	s := w.snapshot()
	var order []string
	for _, a := range deliver.Resolve(&s, w.supply).Addons {
		for _, write := range a.Writes {
			order = append(order, reflect.TypeOf(write).Name())
			if save, ok := write.(deliver.Save); ok && (len(save.Record.Addon("app").Releases) == 0 || len(save.Record.Addon("dns").Releases) == 0) {
				t.Errorf("the record does not explain both Puts: %+v", save.Record)
			}
		}
	}
	if got := strings.Join(order, " "); got != "Save Put Put" {
		t.Errorf("the writes are %s", got)
	}
}
