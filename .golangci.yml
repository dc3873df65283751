version: "2"
run:
  build-tags: [e2e, kustomize_disable_go_plugin_support]
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
    - usestdlibvars
  settings:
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
