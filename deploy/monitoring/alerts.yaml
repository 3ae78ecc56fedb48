# Prometheus rules. Every API replica reports the whole fleet, so a query takes the `max` of the
# replicas before it adds anything up.
groups:
  - name: ablatio
    rules:
      - alert: AblatioDown
        expr: absent(max(ablatio_workers))
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No API replica gives metrics.
          description: The API or Postgres is down. Run `ablatio doctor`.

      - alert: AblatioNoWorkers
        expr: max(ablatio_workers) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker is up.
          description: Analyses wait until one starts. Read the workers' logs.

      - alert: AblatioStalled
        expr: >-
          max by (model) (ablatio_queue_depth) > 0
          unless on (model) max by (model, outcome) (rate(ablatio_calls_total[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls to {{ $labels.model }} wait, and none has finished for 15 minutes.
          description: >-
            Redis or the provider may be down: run `ablatio doctor`. A batch that is pending at the
            provider looks the same, and needs nothing.

      - alert: AblatioProviderRefusesAccount
        # The second half catches a model's first such error, which `increase` can't see.
        expr: >-
          max by (model, kind) (increase(ablatio_provider_errors_total{kind=~"bad_key|no_credit"}[15m])) > 0
          or (
            max by (model, kind) (ablatio_provider_errors_total{kind=~"bad_key|no_credit"})
            unless max by (model, kind) (ablatio_provider_errors_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: The provider of {{ $labels.model }} refuses the account ({{ $labels.kind }}).
          description: Its analyses are paused. Mend the key or add credit, then resume them.

      - alert: AblatioCallsFailing
        expr: >-
          sum by (model) (max by (model, outcome) (rate(ablatio_calls_total{outcome="failed"}[15m])))
          / sum by (model) (max by (model, outcome) (rate(ablatio_calls_total[15m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.model }} fail."
          description: The workers log each cause. Resuming an analysis retries its failed calls.

      - alert: AblatioThrottled
        expr: >-
          max by (model) (rate(ablatio_refusals_total[15m]))
          / sum by (model) (max by (model, outcome) (rate(ablatio_calls_total[15m]))) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The rate limit of {{ $labels.model }} keeps refusing calls.
          description: Another program may share the key. Set the provider's requests_per_minute.

      - alert: AblatioSpendingFast
        expr: sum(max by (model) (increase(ablatio_cost_usd_total[1h]))) > 100
        labels: {severity: warning}
        annotations:
          summary: Ablatio spent {{ $value | humanize }} dollars in the last hour.
          description: "`ablatio list` shows what is running, and whose it is."
