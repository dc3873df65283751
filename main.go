// Command fitout gives Cluster API clusters their add-ons, through Rancher Fleet.
package main

import (
	"os"

	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/content/engine"
)

func main() {
	engine.ServeIfChild()
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
