version: "2"
run:
  build-tags: [e2e, kustomize_disable_go_plugin_support]
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # Imports point one way: cli and controllers use kube and content, and all of them use core.
    depguard:
      rules:
        core:
          list-mode: lax
          files: ["**/internal/core/**", "!$test"]
          deny:
            - {pkg: github.com/fitout-dev/fitout/internal/content, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/kube, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/cli, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/test, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/controllers, desc: imports point towards core}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client, desc: only kube holds clients}
            - {pkg: k8s.io/client-go/rest, desc: only kube holds clients}
            - {pkg: k8s.io/client-go/dynamic, desc: only kube holds clients}
            - {pkg: net/http, desc: core has no network}
        content:
          list-mode: lax
          files: ["**/internal/content/**", "!$test"]
          deny:
            - {pkg: github.com/fitout-dev/fitout/internal/kube, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/cli, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/test, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/controllers, desc: imports point towards core}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client, desc: only kube holds clients}
            - {pkg: k8s.io/client-go/rest, desc: only kube holds clients}
            - {pkg: k8s.io/client-go/dynamic, desc: only kube holds clients}
        kube:
          list-mode: lax
          files: ["**/internal/kube/**", "!$test"]
          deny:
            - {pkg: github.com/fitout-dev/fitout/internal/content, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/cli, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/test, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/controllers, desc: imports point towards core}
        controllers:
          list-mode: lax
          files: ["**/controllers/**", "!$test"]
          deny:
            - {pkg: github.com/fitout-dev/fitout/internal/cli, desc: imports point towards core}
            - {pkg: github.com/fitout-dev/fitout/internal/test, desc: imports point towards core}
        fleet:
          list-mode: lax
          files: ["$all", "!**/internal/kube/fleet/**", "!**/internal/cli/convert/**", "!**/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/rancher/fleet, desc: only kube/fleet knows Fleet's objects}
    errcheck:
      # Nothing useful can follow a failed write to a terminal or a failed close of a reader.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.ReadCloser).Close]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/gomega]
      # ST1005: messages often open with a kind or product name.
      checks: [all, -ST1000, -ST1003, -ST1005, -QF1008]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: receiver-naming
        - name: unreachable-code
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
