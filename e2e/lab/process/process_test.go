package process_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

func shell(t *testing.T, script string) *process.Process {
	p, err := process.Start(process.Spec{Name: "script", Path: "sh", Args: []string{"-c", script}, Log: filepath.Join(t.TempDir(), "log")})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(p.Kill)
	return p
}

func TestOnlyAnUnaskedEndIsACrash(t *testing.T) {
	g := NewWithT(t)
	failing := shell(t, "echo last words; exit 3")
	g.Expect(failing.Wait()).To(HaveOccurred())
	g.Expect(failing.Crashed()).To(MatchError(And(ContainSubstring("exit status 3"), ContainSubstring("last words"))))

	sleeper := shell(t, "exec sleep 60")
	sleeper.Stop()
	g.Expect(sleeper.Running()).To(BeFalse())
	g.Expect(sleeper.Crashed()).To(Succeed())
	g.Expect(sleeper.Restart()).To(Succeed())
	g.Expect(sleeper.Running()).To(BeTrue())
}

func TestChildDiesWithAKilledParent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	if log := os.Getenv("PROCESS_TEST_CHILD_LOG"); log != "" {
		child, err := process.Start(process.Spec{Name: "child", Path: "sleep", Args: []string{"60"}, Log: log})
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		fmt.Println(child.PID())
		<-child.Done()
		return
	}
	g, dir := NewWithT(t), t.TempDir()
	parent, err := process.Start(process.Spec{
		Name: "parent", Path: os.Args[0], Args: []string{"-test.run=" + t.Name()},
		Env: append(os.Environ(), "PROCESS_TEST_CHILD_LOG="+filepath.Join(dir, "child")), Log: filepath.Join(dir, "parent"),
	})
	g.Expect(err).NotTo(HaveOccurred())
	defer parent.Kill()
	g.Eventually(func() string { return process.Tail(parent.Log, 1) }, 30*time.Second).Should(MatchRegexp(`^\d+$`))
	pid, err := strconv.Atoi(process.Tail(parent.Log, 1))
	g.Expect(err).NotTo(HaveOccurred())
	// A dead process has no command line, even before it is reaped.
	command := func() string {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return string(text)
	}
	g.Eventually(command, 10*time.Second).Should(HavePrefix("sleep"))
	g.Expect(syscall.Kill(parent.PID(), syscall.SIGKILL)).To(Succeed())
	g.Eventually(command, 10*time.Second).Should(BeEmpty())
}

func TestLockHasOneHolder(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "lock")
	free := func() { t.Error("waited for a free lock") }
	unlock, err := process.Lock(t.Context(), path, free)
	g.Expect(err).NotTo(HaveOccurred())

	ctx, giveUp := context.WithCancel(t.Context())
	_, err = process.Lock(ctx, path, giveUp)
	g.Expect(err).To(MatchError(context.Canceled))

	unlock()
	unlock, err = process.Lock(t.Context(), path, free)
	g.Expect(err).NotTo(HaveOccurred())
	unlock()
}
