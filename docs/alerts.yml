# Example Prometheus rules for smolderd's /metrics. They expect the scrape job to be named smolder.
groups:
  - name: smolder
    rules:
      - alert: SmolderDown
        expr: up{job="smolder"} == 0 or smolder_ready == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} is not being profiled; ask its /readyz why"

      - alert: SmolderStoreLagging
        expr: smolder_store_lag_seconds > 180
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} has stored nothing for {{ $value | humanizeDuration }}"

      - alert: SmolderLosingSamples
        expr: >
          sum without (cause) (rate(smolder_samples_lost_total[15m]))
          > 0.01 * rate(smolder_ticks_total[15m])
        for: 15m
        annotations:
          summary: "{{ $labels.instance }} loses over 1% of its samples; smolder status names the cause"

      - alert: SmolderCostsTooMuch
        expr: >
          sum without (part) (rate(smolder_cpu_seconds_total[15m])) > 0.02 * smolder_cpus
        for: 30m
        annotations:
          summary: "The profiler takes over 2% of {{ $labels.instance }}"

      - alert: SmolderBrokenStacks
        expr: smolder_stacks_whole_ratio < 0.9
        for: 1h
        annotations:
          summary: "Many stacks on {{ $labels.instance }} are cut short; smolder status gives remedies"

      - alert: ReleaseRegressed
        expr: smolder_release_worst_regression
        annotations:
          summary: >
            {{ $labels.function }} costs more in {{ $labels.service }} {{ $labels.release }}
            than in {{ $labels.base }}
          comparison: >-
            http://{{ $labels.instance }}/#view=compare&service={{ $labels.service | urlquery
            }}&base={{ $labels.base | urlquery }}&target={{ $labels.release | urlquery }}

      - alert: ServiceStarvedOfCpu
        expr: >
          sum without (wait) (rate(smolder_service_wait_seconds_total{wait="runqueue"}[10m]))
          > 0.5 * rate(smolder_service_cpu_seconds_total[10m])
          and rate(smolder_service_cpu_seconds_total[10m]) > 0.1
        for: 15m
        annotations:
          summary: "{{ $labels.service }} waits for a CPU half as long as it runs"

      - alert: ServiceDied
        expr: increase(smolder_service_events_total[10m]) > 0
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} had an event: {{ $labels.event }}"
          stack: >-
            http://{{ $labels.instance }}/#view=memory&from=now-1h&match={{ printf "{service=%q}"
            $labels.service | urlquery }}

      - alert: ServiceNearsMemoryLimit
        expr: >
          smolder_service_memory_limit_ratio > 0.7
          and predict_linear(smolder_service_memory_limit_ratio[30m], 3600) > 1
        for: 10m
        annotations:
          summary: "{{ $labels.service }} will reach its memory limit within the hour"

      - alert: ReleaseKeepsGrowing
        expr: smolder_release_memory{memory="growing"}
        for: 30m
        annotations:
          summary: "The memory of {{ $labels.service }} {{ $labels.release }} keeps growing"
