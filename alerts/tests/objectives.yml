# Each case is a `job` of its own, sampled once a minute. Only `couponce-fires` may ever fire.
rule_files: [../recording.yml, ../alerts.yml]
evaluation_interval: 30s
group_eval_order: [couponce-duplicates.rules, couponce-objectives.rules, couponce-duplicates,
  couponce-objectives, couponce-service, couponce-activities, couponce-workers]
tests:
  - name: CouponceErrorBudgetFastBurn
    interval: 1m
    input_series:
      - series: couponce_errors_total{job="couponce-fires",operation="claim"}
        values: 0+0x10 180+180x29 5400+0x19
      - series: couponce_requests_total{job="couponce-fires",operation="claim"}
        values: 0+6000x60
      - series: couponce_errors_total{job="couponce-just-under",operation="claim"}
        values: 0+0x10 85+85x49
      - series: couponce_requests_total{job="couponce-just-under",operation="claim"}
        values: 0+6000x60
      - series: couponce_errors_total{job="couponce-burst",operation="claim"}
        values: 0+0x10 6000 6000+0x48
      - series: couponce_requests_total{job="couponce-burst",operation="claim"}
        values: 0+6000x60
      - series: couponce_errors_total{job="couponce-low-traffic",operation="claim"}
        values: 0+2x60
      - series: couponce_requests_total{job="couponce-low-traffic",operation="claim"}
        values: 0+4x60
      - series: couponce_errors_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x1 6000+0x48
      - series: couponce_requests_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x50
      - series: couponce_errors_total{job="couponce-restart",operation="claim"}
        values: 900000+85x20 0+85x39
      - series: couponce_requests_total{job="couponce-restart",operation="claim"}
        values: 9000000+6000x20 0+6000x39
      - series: couponce_errors_total{job="couponce-refusals",operation="claim"}
        values: 0x60
      - series: couponce_requests_total{job="couponce-refusals",operation="claim"}
        values: 0+6000x60
      - series: couponce_claims_total{job="couponce-refusals",outcome="sold_out"}
        values: 0+6000x60
    alert_rule_test:
      - alertname: CouponceErrorBudgetFastBurn
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: critical}
            exp_annotations:
              summary: '3% of writes fail'
              runbook: docs/runbooks.md#couponceerrorbudgetfastburn
      - {alertname: CouponceErrorBudgetFastBurn, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceErrorBudgetFastBurn",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceErrorBudgetSlowBurn
    interval: 1m
    input_series:
      - series: couponce_errors_total{job="couponce-fires",operation="claim"}
        values: 0+0x10 36+36x29 1080+0x19
      - series: couponce_requests_total{job="couponce-fires",operation="claim"}
        values: 0+6000x60
      - series: couponce_errors_total{job="couponce-just-under",operation="claim"}
        values: 0+0x10 17+17x49
      - series: couponce_requests_total{job="couponce-just-under",operation="claim"}
        values: 0+6000x60
      - series: couponce_errors_total{job="couponce-burst",operation="claim"}
        values: 0+0x10 6000 6000+0x48
      - series: couponce_requests_total{job="couponce-burst",operation="claim"}
        values: 0+6000x60
      - series: couponce_errors_total{job="couponce-low-traffic",operation="claim"}
        values: 0+2x60
      - series: couponce_requests_total{job="couponce-low-traffic",operation="claim"}
        values: 0+4x60
      - series: couponce_errors_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x1 6000+0x48
      - series: couponce_requests_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x50
      - series: couponce_errors_total{job="couponce-restart",operation="claim"}
        values: 900000+17x20 0+17x39
      - series: couponce_requests_total{job="couponce-restart",operation="claim"}
        values: 9000000+6000x20 0+6000x39
    alert_rule_test:
      - alertname: CouponceErrorBudgetSlowBurn
        eval_time: 37m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '0.6% of writes fail, and have for a while'
              runbook: docs/runbooks.md#couponceerrorbudgetslowburn
      - {alertname: CouponceErrorBudgetSlowBurn, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceErrorBudgetSlowBurn",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceLatencyBudgetFastBurn
    interval: 1m
    input_series:
      - series: couponce_claim_duration_seconds_bucket{job="couponce-fires",le="0.25"}
        values: 0+5994x10 64140+4200x29 191934+5994x19
      - series: couponce_claim_duration_seconds_count{job="couponce-fires"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-just-under",le="0.25"}
        values: 0+5994x10 65090+5150x49
      - series: couponce_claim_duration_seconds_count{job="couponce-just-under"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-burst",le="0.25"}
        values: 0+5994x10 59940 65934+5994x48
      - series: couponce_claim_duration_seconds_count{job="couponce-burst"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-low-traffic",le="0.25"}
        values: 0+2x60
      - series: couponce_claim_duration_seconds_count{job="couponce-low-traffic"}
        values: 0+4x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-cold-start",le="0.25"}
        values: _x10 0+0x1 5994+5994x48
      - series: couponce_claim_duration_seconds_count{job="couponce-cold-start"}
        values: _x10 0+6000x50
      - series: couponce_claim_duration_seconds_bucket{job="couponce-restart",le="0.25"}
        values: 900000+5150x20 0+5150x39
      - series: couponce_claim_duration_seconds_count{job="couponce-restart"}
        values: 9000000+6000x20 0+6000x39
    alert_rule_test:
      - alertname: CouponceLatencyBudgetFastBurn
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: critical}
            exp_annotations:
              summary: '30% of claims take longer than 250 ms'
              runbook: docs/runbooks.md#couponcelatencybudgetfastburn
      - {alertname: CouponceLatencyBudgetFastBurn, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceLatencyBudgetFastBurn",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceLatencyBudgetSlowBurn
    interval: 1m
    input_series:
      - series: couponce_claim_duration_seconds_bucket{job="couponce-fires",le="0.25"}
        values: 0+5994x10 65580+5640x29 235134+5994x19
      - series: couponce_claim_duration_seconds_count{job="couponce-fires"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-just-under",le="0.25"}
        values: 0+5994x10 65763+5823x49
      - series: couponce_claim_duration_seconds_count{job="couponce-just-under"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-burst",le="0.25"}
        values: 0+5994x10 59940 65934+5994x48
      - series: couponce_claim_duration_seconds_count{job="couponce-burst"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-low-traffic",le="0.25"}
        values: 0+2x60
      - series: couponce_claim_duration_seconds_count{job="couponce-low-traffic"}
        values: 0+4x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-cold-start",le="0.25"}
        values: _x10 0+0x1 5994+5994x48
      - series: couponce_claim_duration_seconds_count{job="couponce-cold-start"}
        values: _x10 0+6000x50
      - series: couponce_claim_duration_seconds_bucket{job="couponce-restart",le="0.25"}
        values: 900000+5823x20 0+5823x39
      - series: couponce_claim_duration_seconds_count{job="couponce-restart"}
        values: 9000000+6000x20 0+6000x39
    alert_rule_test:
      - alertname: CouponceLatencyBudgetSlowBurn
        eval_time: 37m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '6% of claims take longer than 250 ms, and have for a while'
              runbook: docs/runbooks.md#couponcelatencybudgetslowburn
      - {alertname: CouponceLatencyBudgetSlowBurn, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceLatencyBudgetSlowBurn",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceClaimP99High
    interval: 1m
    input_series:
      - series: couponce_claim_duration_seconds_bucket{job="couponce-fires",le="0.5"}
        values: 0+5994x10 65820+5880x29 242334+5994x19
      - series: couponce_claim_duration_seconds_bucket{job="couponce-fires",le="1"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-fires",le="+Inf"}
        values: 0+6000x60
      - series: couponce_requests_total{job="couponce-fires",operation="claim"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-just-under",le="0.5"}
        values: 0+5994x10 65881+5941x49
      - series: couponce_claim_duration_seconds_bucket{job="couponce-just-under",le="1"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-just-under",le="+Inf"}
        values: 0+6000x60
      - series: couponce_requests_total{job="couponce-just-under",operation="claim"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-burst",le="0.5"}
        values: 0+5994x10 59940 65934+5994x48
      - series: couponce_claim_duration_seconds_bucket{job="couponce-burst",le="1"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-burst",le="+Inf"}
        values: 0+6000x60
      - series: couponce_requests_total{job="couponce-burst",operation="claim"}
        values: 0+6000x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-low-traffic",le="0.5"}
        values: 0+20x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-low-traffic",le="1"}
        values: 0+30x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-low-traffic",le="+Inf"}
        values: 0+30x60
      - series: couponce_requests_total{job="couponce-low-traffic",operation="claim"}
        values: 0+30x60
      - series: couponce_claim_duration_seconds_bucket{job="couponce-cold-start",le="0.5"}
        values: _x10 0+0x1 5994+5994x48
      - series: couponce_claim_duration_seconds_bucket{job="couponce-cold-start",le="1"}
        values: _x10 0+6000x50
      - series: couponce_claim_duration_seconds_bucket{job="couponce-cold-start",le="+Inf"}
        values: _x10 0+6000x50
      - series: couponce_requests_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x50
      - series: couponce_claim_duration_seconds_bucket{job="couponce-restart",le="0.5"}
        values: 900000+5941x20 0+5941x39
      - series: couponce_claim_duration_seconds_bucket{job="couponce-restart",le="1"}
        values: 9000000+6000x20 0+6000x39
      - series: couponce_claim_duration_seconds_bucket{job="couponce-restart",le="+Inf"}
        values: 9000000+6000x20 0+6000x39
      - series: couponce_requests_total{job="couponce-restart",operation="claim"}
        values: 9000000+6000x20 0+6000x39
    alert_rule_test:
      - alertname: CouponceClaimP99High
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: The 99th percentile of claims is 750ms
              runbook: docs/runbooks.md#couponceclaimp99high
      - {alertname: CouponceClaimP99High, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceClaimP99High",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceShedding
    interval: 1m
    input_series:
      - series: couponce_shed_total{job="couponce-fires"}
        values: 0+0x10 66+66x29 1980+0x19
      - series: couponce_requests_total{job="couponce-fires",operation="claim"}
        values: 0+6000x60
      - series: couponce_shed_total{job="couponce-just-under"}
        values: 0+0x10 59+59x49
      - series: couponce_requests_total{job="couponce-just-under",operation="claim"}
        values: 0+6000x60
      - series: couponce_shed_total{job="couponce-burst"}
        values: 0+0x10 6000 6000+0x48
      - series: couponce_requests_total{job="couponce-burst",operation="claim"}
        values: 0+6000x60
      - series: couponce_shed_total{job="couponce-low-traffic"}
        values: 0+10x60
      - series: couponce_requests_total{job="couponce-low-traffic",operation="claim"}
        values: 0+30x60
      - series: couponce_shed_total{job="couponce-cold-start"}
        values: _x10 0+6000x1 6000+0x48
      - series: couponce_requests_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x50
      - series: couponce_shed_total{job="couponce-restart"}
        values: 900000+59x20 0+59x39
      - series: couponce_requests_total{job="couponce-restart",operation="claim"}
        values: 9000000+6000x20 0+6000x39
    alert_rule_test:
      - alertname: CouponceShedding
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: critical}
            exp_annotations:
              summary: '1.1% of writes are turned away by full queues'
              runbook: docs/runbooks.md#couponceshedding
      - {alertname: CouponceShedding, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceShedding",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]
