# Helm values for prometheus-adapter, which gives the workers' autoscaler its metric.
rules:
  external:
    # The queue has no series before the first analysis, while ablatio_workers is always there.
    - seriesQuery: ablatio_workers{namespace!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
      name: {as: ablatio_queue_depth}
      metricsQuery: >-
        sum(max by (model) (ablatio_queue_depth{<<.LabelMatchers>>}))
        or 0 * max(ablatio_workers{<<.LabelMatchers>>})
