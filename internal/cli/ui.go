package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-logr/logr"
	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/cli/web"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/kube/follow"
)

type uiCommand struct {
	listen    string
	noBrowser bool
	from      fileFlags
	sources   sourceFlags
	kube      kubeFlags
}

func newUI() *cobra.Command {
	u := &uiCommand{}
	cmd := &cobra.Command{
		Use:   "ui [-f PATH]",
		Short: "See the whole fleet in a browser",
		Long: `Serve pages that show what is broken, what is rolling out and which versions run where, and that keep themselves current.
They read and act with your kubeconfig. With -f they show the plan of files, and follow edits to them.

The first line on standard output is the address to open. Its token is new at each start. Ctrl-C ends it.`,
		Example: `  fitout ui
  fitout ui -n team-a,team-b
  fitout ui -f clusters/
  fitout ui --listen 127.0.0.1:8080 --no-browser`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return u.run(cmd) },
	}
	cmd.Flags().StringVar(&u.listen, "listen", "127.0.0.1:0", "a loopback address and port; port 0 takes a free one")
	cmd.Flags().BoolVar(&u.noBrowser, "no-browser", false, "only print the address")
	u.from.addPaths(cmd)
	u.sources.add(cmd.Flags())
	u.kube = addKubeFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "only the Clusters of these namespaces, with commas between (default: all that you may read)"
	return cmd
}

func (u *uiCommand) run(cmd *cobra.Command) error {
	door, err := web.Listen(u.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer door.Close()
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	var server *web.Server
	if len(u.from.paths) > 0 {
		server, err = u.ofFiles(ctx, cmd.InOrStdin(), sandbox)
	} else {
		server, err = u.ofCluster(ctx, sandbox)
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), door.URL())
	fmt.Fprintln(cmd.ErrOrStderr(), "Serving until Ctrl-C.")
	if !u.noBrowser {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		go func() { // some browsers return only when they are closed
			if err := browser.OpenURL(door.URL()); err != nil {
				warnf(cmd, "cannot start a browser: %v; open that address yourself", err)
			}
		}()
	}
	return server.Serve(ctx, door)
}

func (u *uiCommand) ofFiles(ctx context.Context, stdin io.Reader, sandbox engine.Engine) (*web.Server, error) {
	if *u.kube.Namespace != "" {
		return nil, errors.New("--namespace does not go with -f; filter by namespace on the page")
	}
	var taken bytes.Buffer // standard input can be read only once
	return web.Files(ctx, u.from.paths, func() (*input.Tree, error) {
		return input.Read(u.from.paths, io.MultiReader(bytes.NewReader(taken.Bytes()), io.TeeReader(stdin, &taken)))
	}, sandbox)
}

func (u *uiCommand) ofCluster(ctx context.Context, sandbox engine.Engine) (*web.Server, error) {
	config, err := u.kube.config()
	if err != nil {
		return nil, fmt.Errorf("%w, or give files with -f", err)
	}
	log.SetLogger(logr.Discard()) // unset, it prints a stack trace after 30 s
	config.WarningHandler = rest.NoWarnings{}
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	sources, err := u.sources.open()
	if err != nil {
		return nil, err
	}
	loader := u.kube.ToRawKubeConfigLoader()
	raw, _ := loader.RawConfig() // it has just been read
	options := follow.Options{Namespaces: strings.FieldsFunc(*u.kube.Namespace, func(r rune) bool { return r == ',' || r == ' ' })}
	if options.Home, _, err = loader.Namespace(); err != nil {
		return nil, err
	}
	return web.Live(ctx, web.LiveOptions{
		Name: cmp.Or(*u.kube.Context, raw.CurrentContext, config.Host), Client: c, Engine: sandbox, Sources: sources,
		Start: func(changed func()) (*follow.Follower, error) {
			options.Changed = changed
			return follow.Start(ctx, config, c.Scheme(), options)
		},
	})
}
