# Prometheus alert rules for toolkeeper. Add this file to rule_files.
groups:
  - name: toolkeeper
    rules:
      - alert: ToolkeeperCrashLoop
        expr: sum without (reason) (increase(toolkeeper_child_restarts_total{reason=~"crash|cold|hung"}[10m])) >= 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} keeps crashing"
          description: "Run: toolkeeper logs {{ $labels.name }}"
      - alert: ToolkeeperChildFailed
        expr: sum without (state) (toolkeeper_children{state=~"failed|backoff"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} has been down for five minutes"
          description: "toolkeeper status gives the cause and the remedy."
      - alert: ToolkeeperOverloaded
        expr: increase(toolkeeper_calls_refused_total{code="OVERLOADED"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Calls are being refused
          description: "toolkeeper_child_pending_calls shows which child they wait for."
      - alert: ToolkeeperUnconfirmedDiagnostics
        expr: |
          sum without (status) (increase(toolkeeper_diagnostics_total{status="unconfirmed"}[15m])) >= 10
            and
          sum without (status) (rate(toolkeeper_diagnostics_total{status="unconfirmed"}[15m]))
            / sum without (status) (rate(toolkeeper_diagnostics_total[15m])) > 0.5
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.name }} leaves most files unconfirmed"
          description: "Each result says why. The server may still be indexing, or its project may not build."
      - alert: ToolkeeperInternalErrors
        expr: sum without (outcome) (toolkeeper_calls_total{outcome="INTERNAL"} unless toolkeeper_calls_total offset 15m) > 0 or sum without (outcome) (increase(toolkeeper_calls_total{outcome="INTERNAL"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tool }} failed inside toolkeeper"
          description: "This is a bug. The log has its stack."
