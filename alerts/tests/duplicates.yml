# Each case is a `job` of its own, sampled once a minute. Only `couponce-fires` may ever fire.
rule_files: [../recording.yml, ../alerts.yml]
evaluation_interval: 30s
group_eval_order: [couponce-duplicates.rules, couponce-objectives.rules, couponce-duplicates,
  couponce-objectives, couponce-service, couponce-activities, couponce-workers]
tests:
  - name: CouponceDuplicateRateHigh
    interval: 1m
    input_series:
      - series: couponce_duplicates_total{job="couponce-fires",operation="claim",layer="record"}
        values: 0+6x10 126+66x29 2046+6x19
      - series: couponce_requests_total{job="couponce-fires",operation="claim"}
        values: 0+6000x60
      - series: couponce_duplicates_total{job="couponce-just-under",operation="claim",layer="record"}
        values: 0+6x10 119+59x49
      - series: couponce_requests_total{job="couponce-just-under",operation="claim"}
        values: 0+6000x60
      - series: couponce_duplicates_total{job="couponce-burst",operation="claim",layer="record"}
        values: 0+6x10 6060 6066+6x48
      - series: couponce_requests_total{job="couponce-burst",operation="claim"}
        values: 0+6000x60
      - series: couponce_duplicates_total{job="couponce-low-traffic",operation="claim",layer="record"}
        values: 0+10x60
      - series: couponce_requests_total{job="couponce-low-traffic",operation="claim"}
        values: 0+30x60
      - series: couponce_duplicates_total{job="couponce-cold-start",operation="claim",layer="record"}
        values: _x10 0+6000x1 6006+6x48
      - series: couponce_requests_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x50
      - series: couponce_duplicates_total{job="couponce-restart",operation="claim",layer="record"}
        values: 900000+59x20 0+59x39
      - series: couponce_requests_total{job="couponce-restart",operation="claim"}
        values: 9000000+6000x20 0+6000x39
      - series: couponce_duplicates_total{job="couponce-orders",operation="order",layer="record"}
        values: 0+3000x60
      - series: couponce_requests_total{job="couponce-orders",operation="order"}
        values: 0+6000x60
      - series: couponce_duplicates_total{job="couponce-orders",operation="claim",layer="record"}
        values: 0x60
      - series: couponce_requests_total{job="couponce-orders",operation="claim"}
        values: 0+6000x60
    alert_rule_test:
      - alertname: CouponceDuplicateRateHigh
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '1.1% of claims are duplicates'
              runbook: docs/runbooks.md#couponceduplicateratehigh
      - {alertname: CouponceDuplicateRateHigh, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceDuplicateRateHigh",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceDuplicateRateSpike
    interval: 1m
    input_series:
      - series: couponce_duplicates_total{job="couponce-fires",operation="claim",layer="record"}
        values: 0+20x20 432+32x29 1380+20x19
      - series: couponce_requests_total{job="couponce-fires",operation="claim"}
        values: 0+6000x70
      - series: couponce_duplicates_total{job="couponce-just-under",operation="claim",layer="record"}
        values: 0+20x20 429+29x49
      - series: couponce_requests_total{job="couponce-just-under",operation="claim"}
        values: 0+6000x70
      - series: couponce_duplicates_total{job="couponce-burst",operation="claim",layer="record"}
        values: 0+20x20 6400 6420+20x48
      - series: couponce_requests_total{job="couponce-burst",operation="claim"}
        values: 0+6000x70
      - series: couponce_duplicates_total{job="couponce-low-traffic",operation="claim",layer="record"}
        values: 0+1x20 30+10x49
      - series: couponce_requests_total{job="couponce-low-traffic",operation="claim"}
        values: 0+30x70
      - series: couponce_duplicates_total{job="couponce-cold-start",operation="claim",layer="record"}
        values: _x10 0+0x1 20+20x58
      - series: couponce_requests_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x60
      - series: couponce_duplicates_total{job="couponce-restart",operation="claim",layer="record"}
        values: 900000+29x20 0+29x49
      - series: couponce_requests_total{job="couponce-restart",operation="claim"}
        values: 9000000+6000x20 0+6000x49
      - series: couponce_duplicates_total{job="couponce-few-duplicates",operation="claim",layer="record"}
        values: 0+0x20 3+3x49
      - series: couponce_requests_total{job="couponce-few-duplicates",operation="claim"}
        values: 0+600x70
      - series: couponce_duplicates_total{job="couponce-sale-opens",operation="claim",layer="record"}
        values: 0+0x20 50+50x49
      - series: couponce_requests_total{job="couponce-sale-opens",operation="claim"}
        values: 0+2x20 6040+6000x49
    alert_rule_test:
      # The sale is 20 minutes old when the spike begins. Half an hour on, it is still a spike.
      - alertname: CouponceDuplicateRateSpike
        eval_time: 27m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: The duplicate rate, now 0.5333%, is 50% above its baseline
              runbook: docs/runbooks.md#couponceduplicateratespike
      - alertname: CouponceDuplicateRateSpike
        eval_time: 50m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: The duplicate rate, now 0.5333%, is 50% above its baseline
              runbook: docs/runbooks.md#couponceduplicateratespike
      - {alertname: CouponceDuplicateRateSpike, eval_time: 70m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceDuplicateRateSpike",alertstate="firing"}[2h]))
        eval_time: 70m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceUniqueKeyConflictsHigh
    interval: 1m
    input_series:
      - series: couponce_conflicts_total{job="couponce-fires",kind="unique_key"}
        values: 0+10x10 210+110x29 3410+10x19
      - series: couponce_conflicts_total{job="couponce-just-under",kind="unique_key"}
        values: 0+10x10 199+99x49
      - series: couponce_conflicts_total{job="couponce-burst",kind="unique_key"}
        values: 0+10x10 100100 100110+10x48
      - series: couponce_conflicts_total{job="couponce-low-traffic",kind="unique_key"}
        values: 0+1x60
      - series: couponce_conflicts_total{job="couponce-cold-start",kind="unique_key"}
        values: _x10 0+100000x1 100010+10x48
      - series: couponce_conflicts_total{job="couponce-restart",kind="unique_key"}
        values: 900000+99x20 0+99x39
    alert_rule_test:
      - alertname: CouponceUniqueKeyConflictsHigh
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '110 unique-key conflicts a minute'
              runbook: docs/runbooks.md#couponceuniquekeyconflictshigh
      - {alertname: CouponceUniqueKeyConflictsHigh, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceUniqueKeyConflictsHigh",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceTokenFailuresHigh
    interval: 1m
    input_series:
      - series: couponce_token_validations_total{job="couponce-fires",outcome="invalid"}
        values: 0+6x10 126+66x29 2046+6x19
      - series: couponce_token_validations_total{job="couponce-fires",outcome="valid"}
        values: 0+6000x60
      - series: couponce_token_validations_total{job="couponce-just-under",outcome="invalid"}
        values: 0+6x10 119+59x49
      - series: couponce_token_validations_total{job="couponce-just-under",outcome="valid"}
        values: 0+6000x60
      - series: couponce_token_validations_total{job="couponce-burst",outcome="invalid"}
        values: 0+6x10 6060 6066+6x48
      - series: couponce_token_validations_total{job="couponce-burst",outcome="valid"}
        values: 0+6000x60
      - series: couponce_token_validations_total{job="couponce-low-traffic",outcome="invalid"}
        values: 0+10x60
      - series: couponce_token_validations_total{job="couponce-low-traffic",outcome="valid"}
        values: 0+30x60
      - series: couponce_token_validations_total{job="couponce-cold-start",outcome="invalid"}
        values: _x10 0+6000x1 6006+6x48
      - series: couponce_token_validations_total{job="couponce-cold-start",outcome="valid"}
        values: _x10 0+6000x50
      - series: couponce_token_validations_total{job="couponce-restart",outcome="invalid"}
        values: 900000+59x20 0+59x39
      - series: couponce_token_validations_total{job="couponce-restart",outcome="valid"}
        values: 9000000+6000x20 0+6000x39
    alert_rule_test:
      - alertname: CouponceTokenFailuresHigh
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '1.088% of tokens are invalid or expired'
              runbook: docs/runbooks.md#couponcetokenfailureshigh
      - {alertname: CouponceTokenFailuresHigh, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceTokenFailuresHigh",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceIdempotencyCheckSlow
    interval: 1m
    input_series:
      - series: couponce_stage_duration_seconds_sum{job="couponce-fires",stage="idempotency"}
        values: 0+1x10 76+66x29 1991+1x19
      - series: couponce_stage_duration_seconds_count{job="couponce-fires",stage="idempotency"}
        values: 0+600x60
      - series: couponce_stage_duration_seconds_sum{job="couponce-just-under",stage="idempotency"}
        values: 0+1x10 69+59x49
      - series: couponce_stage_duration_seconds_count{job="couponce-just-under",stage="idempotency"}
        values: 0+600x60
      - series: couponce_stage_duration_seconds_sum{job="couponce-burst",stage="idempotency"}
        values: 0+1x10 3010 3011+1x48
      - series: couponce_stage_duration_seconds_count{job="couponce-burst",stage="idempotency"}
        values: 0+600x60
      - series: couponce_stage_duration_seconds_sum{job="couponce-low-traffic",stage="idempotency"}
        values: 0+6x60
      - series: couponce_stage_duration_seconds_count{job="couponce-low-traffic",stage="idempotency"}
        values: 0+6x60
      - series: couponce_stage_duration_seconds_sum{job="couponce-cold-start",stage="idempotency"}
        values: _x10 0+3000x1 3001+1x48
      - series: couponce_stage_duration_seconds_count{job="couponce-cold-start",stage="idempotency"}
        values: _x10 0+600x50
      - series: couponce_stage_duration_seconds_sum{job="couponce-restart",stage="idempotency"}
        values: 900000+59x20 0+59x39
      - series: couponce_stage_duration_seconds_count{job="couponce-restart",stage="idempotency"}
        values: 9000000+600x20 0+600x39
    alert_rule_test:
      - alertname: CouponceIdempotencyCheckSlow
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: The idempotency check takes 110ms on average
              runbook: docs/runbooks.md#couponceidempotencycheckslow
      - {alertname: CouponceIdempotencyCheckSlow, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceIdempotencyCheckSlow",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceRateLimitingHigh
    interval: 1m
    input_series:
      - series: couponce_rate_limited_total{job="couponce-fires",scope="user"}
        values: 0+6x10 720+660x29 19866+6x19
      - series: couponce_requests_total{job="couponce-fires",operation="claim"}
        values: 0+6000x60
      - series: couponce_rate_limited_total{job="couponce-just-under",scope="user"}
        values: 0+6x10 654+594x49
      - series: couponce_requests_total{job="couponce-just-under",operation="claim"}
        values: 0+6000x60
      - series: couponce_rate_limited_total{job="couponce-burst",scope="user"}
        values: 0+6x10 6060 6066+6x48
      - series: couponce_requests_total{job="couponce-burst",operation="claim"}
        values: 0+6000x60
      - series: couponce_rate_limited_total{job="couponce-low-traffic",scope="user"}
        values: 0+10x60
      - series: couponce_requests_total{job="couponce-low-traffic",operation="claim"}
        values: 0+30x60
      - series: couponce_rate_limited_total{job="couponce-cold-start",scope="user"}
        values: _x10 0+6000x1 6006+6x48
      - series: couponce_requests_total{job="couponce-cold-start",operation="claim"}
        values: _x10 0+6000x50
      - series: couponce_rate_limited_total{job="couponce-restart",scope="user"}
        values: 900000+594x20 0+594x39
      - series: couponce_requests_total{job="couponce-restart",operation="claim"}
        values: 9000000+6000x20 0+6000x39
    alert_rule_test:
      - alertname: CouponceRateLimitingHigh
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning}
            exp_annotations:
              summary: '11% of requests are rate limited'
              runbook: docs/runbooks.md#couponceratelimitinghigh
      - {alertname: CouponceRateLimitingHigh, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceRateLimitingHigh",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]
