version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    misspell:
      ignore-rules: [cancelled, cancelling]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^actor\.New(ExponentialBackoff|OneForOne|AllForOne)Strategy$
          msg: these restart without a real backoff and hide the cause; the supervisor package has our strategy
        - pattern: ^actor\.Bounded(Dropping)?$
          msg: bounded mailboxes spin a core when full; bound admission instead
        - pattern: ^actor\..*\.SetReceiveTimeout$
          msg: it races inside the library; send a tick from a timer
        - pattern: ^actor\.(NewFuture|.*\.(RequestFuture|StopFuture|PoisonFuture|ReenterAfter))$
          msg: futures race with their timeout and take no context; send a one-slot reply channel
        - pattern: ^actor\..*\.Stash$
          msg: it replays only on restart, newest first; keep a queue in the actor
        - pattern: ^actor\.With(DefaultPrometheusProvider|MetricProviders|DeveloperSupervisionLogging)$
          msg: these listen on all interfaces, set global state or print to stdout
        - pattern: ^protocol\.NewClient$
          msg: it handles notifications out of order
        - pattern: ^(fmt\.Print(f|ln)?|print(ln)?)$
          msg: stdout carries only results or protocol; write to the writer that you were given
  exclusions:
    generated: strict
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/toolkeeper-dev/toolkeeper]
