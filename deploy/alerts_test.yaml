# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a crash loop fires, and planned restarts or one crash do not
    interval: 1m
    input_series:
      - {series: 'toolkeeper_child_restarts_total{kind="lsp",name="gopls",reason="crash"}', values: 0 0 6 7 8 9}
      - {series: 'toolkeeper_child_restarts_total{kind="lsp",name="vtsls",reason="crash"}', values: 0 0 1 1 1 1}
      - {series: 'toolkeeper_child_restarts_total{kind="lsp",name="vtsls",reason="planned"}', values: 0+10x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: ToolkeeperCrashLoop}
      - eval_time: 4m
        alertname: ToolkeeperCrashLoop
        exp_alerts:
          - exp_labels: {kind: lsp, name: gopls, severity: warning}
            exp_annotations: {summary: gopls keeps crashing, description: "Run: toolkeeper logs gopls"}
  - name: a child that stays down
    interval: 1m
    input_series:
      - {series: 'toolkeeper_children{kind="app",name="notes",state="failed"}', values: 1x7}
      - {series: 'toolkeeper_children{kind="lsp",name="gopls",state="ready"}', values: 1x7}
    alert_rule_test:
      - {eval_time: 4m, alertname: ToolkeeperChildFailed}
      - eval_time: 6m
        alertname: ToolkeeperChildFailed
        exp_alerts:
          - exp_labels: {kind: app, name: notes, severity: warning}
            exp_annotations: {summary: notes has been down for five minutes, description: toolkeeper status gives the cause and the remedy.}
  - name: refusals, doubt and bugs
    interval: 1m
    input_series:
      - {series: 'toolkeeper_calls_refused_total{code="OVERLOADED"}', values: 0 0 0 9 9}
      - {series: 'toolkeeper_diagnostics_total{name="zls",status="unconfirmed"}', values: 0+5x4}
      - {series: 'toolkeeper_diagnostics_total{name="gopls",status="unconfirmed"}', values: 0+5x4}
      - {series: 'toolkeeper_diagnostics_total{name="gopls",status="confirmed"}', values: 0+50x4}
      - {series: 'toolkeeper_calls_total{tool="lsp_hover",outcome="INTERNAL"}', values: _ _ _ 1 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: ToolkeeperOverloaded}
      - eval_time: 4m
        alertname: ToolkeeperOverloaded
        exp_alerts:
          - exp_labels: {code: OVERLOADED, severity: warning}
            exp_annotations: {summary: Calls are being refused, description: toolkeeper_child_pending_calls shows which child they wait for.}
      - eval_time: 4m
        alertname: ToolkeeperUnconfirmedDiagnostics
        exp_alerts:
          - exp_labels: {name: zls, severity: info}
            exp_annotations:
              summary: zls leaves most files unconfirmed
              description: Each result says why. The server may still be indexing, or its project may not build.
      - eval_time: 4m
        alertname: ToolkeeperInternalErrors
        exp_alerts:
          - exp_labels: {tool: lsp_hover, severity: warning}
            exp_annotations: {summary: lsp_hover failed inside toolkeeper, description: This is a bug. The log has its stack.}
