version: "2"

run:
  tests: true
  build-tags: [long, install, netfs, adios2]

linters:
  default: none
  enable:
    - copyloopvar
    - durationcheck
    - errcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - govet
    - ineffassign
    - nolintlint
    - staticcheck
    - unused
  settings:
    errorlint:
      errorf: false # %v is how an error is quoted without becoming part of the API
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^testing\.(T|B|F|TB)\.Skip(f|Now)?$
          msg: use tools.Unable, which fails in CI
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # printing, and Close or Remove while cleaning up

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
