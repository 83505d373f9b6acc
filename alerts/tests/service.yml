# Each case is a `job` of its own, sampled once a minute. Only `couponce-fires` may ever fire.
rule_files: [../recording.yml, ../alerts.yml]
evaluation_interval: 30s
group_eval_order: [couponce-duplicates.rules, couponce-objectives.rules, couponce-duplicates,
  couponce-objectives, couponce-service, couponce-activities, couponce-workers]
tests:
  - name: CouponceDown
    interval: 1m
    input_series:
      - series: up{job="couponce-fires",instance="a"}
        values: 1x9 0x19 1x10
      - series: up{job="couponce-just-under",instance="a"}
        values: 1x9 0x1 1x28
      - series: up{job="couponce-burst",instance="a"}
        values: 1x9 0 1x29
      - series: up{job="couponce-cold-start",instance="a"}
        values: _x10 0 1x29
      - series: up{job="couponce-restart",instance="a"}
        values: 1x9 stale _ 0 1x27
      - series: up{job="couponce-one-of-two",instance="a"}
        values: 0x40
      - series: up{job="couponce-one-of-two",instance="b"}
        values: 1x40
    alert_rule_test:
      - alertname: CouponceDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: critical}
            exp_annotations:
              summary: No instance answers Prometheus
              runbook: docs/runbooks.md#couponcedown
      - {alertname: CouponceDown, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceDown",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceInstanceDown
    interval: 1m
    input_series:
      - series: up{job="couponce-fires",instance="a"}
        values: 1x9 0x19 1x10
      - series: up{job="couponce-fires",instance="b"}
        values: 1x40
      - series: couponce_db_up{job="couponce-fires",instance="b"}
        values: 1x9 0x19 1x10
      - series: up{job="couponce-just-under",instance="a"}
        values: 1x9 0x4 1x25
      - series: up{job="couponce-burst",instance="a"}
        values: 1x9 0 1x29
      - series: up{job="couponce-cold-start",instance="a"}
        values: _x10 0 1x29
      - series: up{job="couponce-restart",instance="a"}
        values: 1x9 stale _ 0 1x27
    alert_rule_test:
      - alertname: CouponceInstanceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning, instance: a}
            exp_annotations:
              summary: a is down or cannot reach the database
              runbook: docs/runbooks.md#couponceinstancedown
          - exp_labels: {job: couponce-fires, severity: warning, instance: b}
            exp_annotations:
              summary: b is down or cannot reach the database
              runbook: docs/runbooks.md#couponceinstancedown
      - {alertname: CouponceInstanceDown, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceInstanceDown",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  # This alert looks across all jobs, so its cases cannot share a test.
  - name: CouponceMetricsMissing
    interval: 1m
    input_series:
      - {series: 'couponce_build_info{job="couponce-fires"}', values: 1x9 stale _x19 1x10}
    alert_rule_test:
      - alertname: CouponceMetricsMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Prometheus has no Couponce metrics, so the other alerts are blind
              runbook: docs/runbooks.md#couponcemetricsmissing
      - {alertname: CouponceMetricsMissing, eval_time: 40m, exp_alerts: []}

  - name: CouponceMetricsMissing
    interval: 1m
    input_series:
      - {series: 'couponce_build_info{job="couponce-just-under"}', values: 1x9 stale _x4 1x25}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="CouponceMetricsMissing",alertstate="firing"}[2h])
        eval_time: 40m
        exp_samples: []

  - name: CouponceMetricsMissing
    interval: 1m
    input_series:
      - {series: 'couponce_build_info{job="couponce-burst"}', values: 1x9 stale 1x29}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="CouponceMetricsMissing",alertstate="firing"}[2h])
        eval_time: 40m
        exp_samples: []

  - name: CouponceMetricsMissing
    interval: 1m
    input_series:
      - {series: 'couponce_build_info{job="couponce-cold-start"}', values: _x2 1x38}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="CouponceMetricsMissing",alertstate="firing"}[2h])
        eval_time: 40m
        exp_samples: []

  - name: CouponceMetricsMissing
    interval: 1m
    input_series:
      - {series: 'couponce_build_info{job="couponce-restart"}', values: 1x9 stale _x19 1x10}
      - {series: 'up{job="couponce-restart"}', values: 1x9 0x19 1x10}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="CouponceMetricsMissing",alertstate="firing"}[2h])
        eval_time: 40m
        exp_samples: []

  - name: CouponceDatabaseDown
    interval: 1m
    input_series:
      - series: couponce_db_up{job="couponce-fires",instance="a"}
        values: 1x9 0x19 1x10
      - series: couponce_db_up{job="couponce-just-under",instance="a"}
        values: 1x9 0x1 1x28
      - series: couponce_db_up{job="couponce-burst",instance="a"}
        values: 1x9 0 1x29
      - series: couponce_db_up{job="couponce-cold-start",instance="a"}
        values: _x10 0 1x29
      - series: couponce_db_up{job="couponce-restart",instance="a"}
        values: 1x9 stale _ 0 1x27
      - series: couponce_db_up{job="couponce-one-of-two",instance="a"}
        values: 0x40
      - series: couponce_db_up{job="couponce-one-of-two",instance="b"}
        values: 1x40
    alert_rule_test:
      - alertname: CouponceDatabaseDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: critical}
            exp_annotations:
              summary: No instance can reach the database
              runbook: docs/runbooks.md#couponcedatabasedown
      - {alertname: CouponceDatabaseDown, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceDatabaseDown",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceRedisNodeDown
    interval: 1m
    input_series:
      - series: couponce_redis_node_up{job="couponce-fires",instance="a",node="redis-1:6379"}
        values: 1x9 0x19 1x10
      - series: couponce_redis_node_up{job="couponce-fires",instance="b",node="redis-1:6379"}
        values: 1x40
      - series: couponce_redis_node_up{job="couponce-fires",instance="a",node="redis-2:6379"}
        values: 1x40
      - series: couponce_redis_node_up{job="couponce-just-under",instance="a",node="redis-1:6379"}
        values: 1x9 0x1 1x28
      - series: couponce_redis_node_up{job="couponce-burst",instance="a",node="redis-1:6379"}
        values: 1x9 0 1x29
      - series: couponce_redis_node_up{job="couponce-cold-start",instance="a",node="redis-1:6379"}
        values: _x10 0 1x29
      - series: couponce_redis_node_up{job="couponce-restart",instance="a",node="redis-1:6379"}
        values: 1x9 stale _ 0 1x27
    alert_rule_test:
      - alertname: CouponceRedisNodeDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning, node: 'redis-1:6379'}
            exp_annotations:
              summary: Redis node redis-1:6379 takes no locks
              runbook: docs/runbooks.md#couponceredisnodedown
      - {alertname: CouponceRedisNodeDown, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceRedisNodeDown",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceRedisQuorumLost
    interval: 1m
    input_series:
      - series: couponce_redis_quorum{job="couponce-fires"}
        values: 1x9 0x19 1x10
      - series: couponce_redis_quorum{job="couponce-just-under"}
        values: 1x9 0x1 1x28
      - series: couponce_redis_quorum{job="couponce-burst"}
        values: 1x9 0 1x29
      - series: couponce_redis_quorum{job="couponce-cold-start"}
        values: _x10 0 1x29
      - series: couponce_redis_quorum{job="couponce-restart"}
        values: 1x9 stale _ 0 1x27
    alert_rule_test:
      - alertname: CouponceRedisQuorumLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: Most Redis nodes are down, and claims go on without the Redlock
              runbook: docs/runbooks.md#couponceredisquorumlost
      - {alertname: CouponceRedisQuorumLost, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceRedisQuorumLost",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceFileDescriptorsLow
    interval: 1m
    input_series:
      - series: process_open_fds{job="couponce-fires"}
        values: 100x9 850x19 100x10
      - series: process_max_fds{job="couponce-fires"}
        values: 1000x40
      - series: couponce_build_info{job="couponce-fires"}
        values: 1x40
      - series: process_open_fds{job="couponce-just-under"}
        values: 100x9 799x30
      - series: process_max_fds{job="couponce-just-under"}
        values: 1000x40
      - series: couponce_build_info{job="couponce-just-under"}
        values: 1x40
      - series: process_open_fds{job="couponce-burst"}
        values: 100x9 850 100x29
      - series: process_max_fds{job="couponce-burst"}
        values: 1000x40
      - series: couponce_build_info{job="couponce-burst"}
        values: 1x40
      - series: process_open_fds{job="couponce-cold-start"}
        values: _x10 850 100x29
      - series: process_max_fds{job="couponce-cold-start"}
        values: _x10 1000x30
      - series: couponce_build_info{job="couponce-cold-start"}
        values: _x10 1x30
      - series: process_open_fds{job="couponce-restart"}
        values: 100x9 stale _ 850 100x27
      - series: process_max_fds{job="couponce-restart"}
        values: 1000x40
      - series: couponce_build_info{job="couponce-restart"}
        values: 1x40
      - series: process_open_fds{job="couponce-another-program"}
        values: 990x40
      - series: process_max_fds{job="couponce-another-program"}
        values: 1000x40
    alert_rule_test:
      - alertname: CouponceFileDescriptorsLow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: The process uses 85% of its file descriptors
              runbook: docs/runbooks.md#couponcefiledescriptorslow
      - {alertname: CouponceFileDescriptorsLow, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceFileDescriptorsLow",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceLogLinesDropped
    interval: 1m
    input_series:
      - series: couponce_log_lines_dropped_total{job="couponce-fires"}
        values: 0+0x10 60+60x29 1800+0x19
      - series: couponce_log_lines_dropped_total{job="couponce-just-under"}
        values: 0+0x10 60+60x2 180+0x46
      - series: couponce_log_lines_dropped_total{job="couponce-burst"}
        values: 0+0x10 100000 100000+0x48
      - series: couponce_log_lines_dropped_total{job="couponce-low-traffic"}
        values: 0x9 1x19 2x19 3x10
      - series: couponce_log_lines_dropped_total{job="couponce-cold-start"}
        values: _x10 0+100000x1 100000+0x48
      - series: couponce_log_lines_dropped_total{job="couponce-restart"}
        values: 900000+0x20 0+0x39
    alert_rule_test:
      - alertname: CouponceLogLinesDropped
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: Log lines are dropped because nothing reads them fast enough
              runbook: docs/runbooks.md#couponceloglinesdropped
      - {alertname: CouponceLogLinesDropped, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceLogLinesDropped",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]
