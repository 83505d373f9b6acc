# Each case is a `job` of its own, sampled once a minute. Only `couponce-fires` may ever fire.
rule_files: [../recording.yml, ../alerts.yml]
evaluation_interval: 30s
group_eval_order: [couponce-duplicates.rules, couponce-objectives.rules, couponce-duplicates,
  couponce-objectives, couponce-service, couponce-activities, couponce-workers]
tests:
  - name: CouponceOrderStreamDown
    interval: 1m
    input_series:
      - series: couponce_stream_up{job="couponce-fires"}
        values: 1x9 0x19 1x10
      - series: couponce_stream_up{job="couponce-just-under"}
        values: 1x9 0x4 1x25
      - series: couponce_stream_up{job="couponce-burst"}
        values: 1x9 0 1x29
      - series: couponce_stream_up{job="couponce-cold-start"}
        values: _x10 0 1x29
      - series: couponce_stream_up{job="couponce-restart"}
        values: 1x9 stale _ 0 1x27
    alert_rule_test:
      - alertname: CouponceOrderStreamDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: No instance can read the order stream
              runbook: docs/runbooks.md#couponceorderstreamdown
      - {alertname: CouponceOrderStreamDown, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceOrderStreamDown",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceOrderStreamLagging
    interval: 1m
    input_series:
      - series: couponce_stream_lag{job="couponce-fires"}
        values: 0x9 950x19 0x10
      - series: couponce_stream_pending{job="couponce-fires"}
        values: 100x40
      - series: couponce_stream_lag{job="couponce-just-under"}
        values: 0x9 899x30
      - series: couponce_stream_pending{job="couponce-just-under"}
        values: 100x40
      - series: couponce_stream_lag{job="couponce-burst"}
        values: 0x9 950 0x29
      - series: couponce_stream_pending{job="couponce-burst"}
        values: 100x40
      - series: couponce_stream_lag{job="couponce-cold-start"}
        values: _x10 950 0x29
      - series: couponce_stream_pending{job="couponce-cold-start"}
        values: _x10 100x30
      - series: couponce_stream_lag{job="couponce-restart"}
        values: 0x9 stale _ 950 0x27
      - series: couponce_stream_pending{job="couponce-restart"}
        values: 100x40
    alert_rule_test:
      - alertname: CouponceOrderStreamLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '1050 order messages are waiting'
              runbook: docs/runbooks.md#couponceorderstreamlagging
      - {alertname: CouponceOrderStreamLagging, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceOrderStreamLagging",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceDeadLetters
    interval: 1m
    input_series:
      - series: couponce_stream_dead_letters{job="couponce-fires"}
        values: 0x9 2x19 0x10
      - series: couponce_stream_dead_letters{job="couponce-just-under"}
        values: 0x9 2x4 0x25
      - series: couponce_stream_dead_letters{job="couponce-burst"}
        values: 0x9 2 0x29
      - series: couponce_stream_dead_letters{job="couponce-cold-start"}
        values: _x10 2 0x29
      - series: couponce_stream_dead_letters{job="couponce-restart"}
        values: 0x9 stale _ 2 0x27
    alert_rule_test:
      - alertname: CouponceDeadLetters
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '2 order messages could not be applied'
              runbook: docs/runbooks.md#couponcedeadletters
      - {alertname: CouponceDeadLetters, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceDeadLetters",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceWebhookBacklogHigh
    interval: 1m
    input_series:
      - series: couponce_webhook_backlog{job="couponce-fires"}
        values: 3x9 1100x19 3x10
      - series: couponce_webhook_backlog{job="couponce-just-under"}
        values: 3x9 999x30
      - series: couponce_webhook_backlog{job="couponce-burst"}
        values: 3x9 1100 3x29
      - series: couponce_webhook_backlog{job="couponce-cold-start"}
        values: _x10 1100 3x29
      - series: couponce_webhook_backlog{job="couponce-restart"}
        values: 3x9 stale _ 1100 3x27
    alert_rule_test:
      - alertname: CouponceWebhookBacklogHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '1100 webhook deliveries are waiting'
              runbook: docs/runbooks.md#couponcewebhookbackloghigh
      - {alertname: CouponceWebhookBacklogHigh, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceWebhookBacklogHigh",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceWebhooksFailing
    interval: 1m
    input_series:
      - series: couponce_webhook_deliveries_total{job="couponce-fires",outcome="failed"}
        values: 0+0x10 1+1x29 30+0x19
      - series: couponce_webhook_deliveries_total{job="couponce-just-under",outcome="failed"}
        values: 0+0x10 1+1x4 5+0x44
      - series: couponce_webhook_deliveries_total{job="couponce-burst",outcome="failed"}
        values: 0+0x10 5000 5000+0x48
      - series: couponce_webhook_deliveries_total{job="couponce-low-traffic",outcome="failed"}
        values: 0x9 1x19 2x19 3x10
      - series: couponce_webhook_deliveries_total{job="couponce-cold-start",outcome="failed"}
        values: _x10 0 50x49
      - series: couponce_webhook_deliveries_total{job="couponce-restart",outcome="failed"}
        values: 70x19 0x40
    alert_rule_test:
      - alertname: CouponceWebhooksFailing
        eval_time: 27m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: Webhook deliveries keep running out of retries
              runbook: docs/runbooks.md#couponcewebhooksfailing
      - {alertname: CouponceWebhooksFailing, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceWebhooksFailing",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]
