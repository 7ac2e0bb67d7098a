version: "2"
linters:
  enable: [errorlint, forbidigo, gocognit, gocritic, lll, misspell, revive, unconvert, unparam, usetesting]
  settings:
    forbidigo:
      forbid:
        - pattern: ^envs\.(AskCommit|Workflow)$
          msg: ask what an environment can do, with an interface of envs/capabilities.go
    gocognit:
      min-complexity: 15
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      ignore-rules: [colour]
  exclusions:
    rules:
      - path: _test\.go|internal/envtest/
        linters: [forbidigo]
      - path: internal/base/kernels/generate/ # avo is made to be dot-imported
        text: dot.imports
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
