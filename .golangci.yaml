version: "2"

run:
  build-tags: [e2e, nodes]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ebb-autoscaler/ebb]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (*os.File).Close
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until)$
          msg: deciding is pure, so take the time as an argument
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck does the same, and knows the writers that cannot fail.
        - G304 # Ebb reads the files that its operator names.
    nolintlint:
      require-explanation: true
      require-specific: true
    # A package imports from its own row or those below. docs/develop/architecture.md has the rows.
    depguard:
      rules:
        scheduler-only-in-simulator:
          files: ["!**/simulator/**"]
          deny:
            - pkg: k8s.io/kubernetes
              desc: only the simulator imports k8s.io/kubernetes
        exported-packages:
          files: ["**/simulator/**", "**/pools/**", "**/externalgrpc/**", "**/api/**", "!$test"]
          deny:
            - pkg: github.com/ebb-autoscaler/ebb/internal
              desc: public packages do not import the top-level internal folder; back ends share pools/internal
        goroutines-through-the-kit:
          files: ["**/pools/**", "!**/pools/internal/kit/**", "!$test"]
          deny:
            - pkg: golang.org/x/sync/errgroup
              desc: a panic in its goroutines ends the process, so use pools/internal/kit
        below-the-commands:
          files: ["**/internal/{control,webhook,telemetry,act,decide,snapshot,store,settings}/**", "**/api/**"]
          deny:
            - pkg: github.com/ebb-autoscaler/ebb/internal/ui
              desc: &upward a package imports from its own row or those below
        below-the-loops:
          files: ["**/internal/{act,decide,snapshot,store,settings}/**", "**/{simulator,pools,api}/**", "**/externalgrpc/protos/**"]
          deny:
            - pkg: github.com/ebb-autoscaler/ebb/externalgrpc$
              desc: *upward
            - pkg: github.com/ebb-autoscaler/ebb/internal/control
              desc: *upward
            - pkg: github.com/ebb-autoscaler/ebb/internal/webhook
              desc: *upward
            - pkg: github.com/ebb-autoscaler/ebb/internal/telemetry
              desc: *upward
        below-acting:
          files: ["**/internal/{decide,snapshot,store,settings}/**"]
          deny:
            - pkg: github.com/ebb-autoscaler/ebb/internal/act
              desc: *upward
        below-deciding:
          files: ["**/internal/{snapshot,store,settings}/**", "**/api/**"]
          deny:
            - pkg: github.com/ebb-autoscaler/ebb/internal/decide
              desc: *upward
            - pkg: github.com/ebb-autoscaler/ebb/simulator
              desc: *upward
            - pkg: github.com/ebb-autoscaler/ebb/pools
              desc: *upward
        deciding-calls-no-api:
          files: ["**/internal/decide/**", "**/simulator/**"]
          deny:
            - pkg: k8s.io/client-go/kubernetes
              desc: deciding is pure
  exclusions:
    generated: strict
    rules:
      - linters: [forbidigo]
        path-except: ^(simulator|internal/decide)/
      - linters: [forbidigo]
        path: _test\.go$
      # Tests and the rig start programs and write files of their own.
      - linters: [gosec]
        path: (_test\.go$|^e2e/)
        text: "G(204|301|302|306|404|70[0-9])"
