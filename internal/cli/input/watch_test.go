package input

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestAWatcherFollowsWhatIsReplaced(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	g.Expect(errors.Join(os.MkdirAll("v1", 0o755), os.MkdirAll("v2", 0o755), os.Symlink("v1", "current"), os.MkdirAll("top/sub", 0o755))).To(Succeed())
	w, err := NewWatcher(t.Context())
	g.Expect(err).To(Succeed())
	for _, step := range []struct {
		name string
		edit func() error
		seen bool
	}{
		{"a file beside the input", func() error { return os.WriteFile("notes.txt", nil, 0o600) }, false},
		{"a link is pointed elsewhere", func() error { return errors.Join(os.Symlink("v2", "next"), os.Rename("next", "current")) }, true},
		{"a file behind it", func() error { return os.WriteFile("v2/a.yaml", nil, 0o600) }, true},
		{"the folder above goes", func() error { return os.RemoveAll("top") }, true},
		{"it comes back", func() error { return os.MkdirAll("top/sub", 0o755) }, true},
	} {
		g.Expect(errors.Join(w.Add([]string{"current/", "top/sub"}), step.edit())).To(Succeed())
		ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: 30 * time.Second, false: 3 * settle}[step.seen])
		g.Expect(w.Await(ctx)).To(Equal(step.seen), step.name)
		cancel()
	}
}
