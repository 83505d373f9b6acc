# Couponce's alerts; load them together with recording.yml. `critical` means that users or money
# are being hurt, and should page. A `warning` names a cause, and can wait for working hours.
groups:
  - name: couponce-duplicates
    interval: 30s
    rules:
      - alert: CouponceDuplicateRateHigh
        expr: job:couponce_duplicates_per_claim:ratio_rate2m > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of claims are duplicates'
          runbook: docs/runbooks.md#couponceduplicateratehigh

      - alert: CouponceDuplicateRateSpike
        expr: job:couponce_duplicates_per_claim:spike
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The duplicate rate, now {{ $value | humanizePercentage }}, is 50% above its baseline
          runbook: docs/runbooks.md#couponceduplicateratespike

      - alert: CouponceUniqueKeyConflictsHigh
        expr: 60 * sum by (job) (rate(couponce_conflicts_total{kind="unique_key"}[2m])) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} unique-key conflicts a minute'
          runbook: docs/runbooks.md#couponceuniquekeyconflictshigh

      - alert: CouponceTokenFailuresHigh
        expr: |
          sum by (job) (rate(couponce_token_validations_total{outcome!="valid"}[2m]))
            / (sum by (job) (rate(couponce_token_validations_total[2m])) >= 1) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of tokens are invalid or expired'
          runbook: docs/runbooks.md#couponcetokenfailureshigh

      - alert: CouponceIdempotencyCheckSlow
        expr: |
          sum by (job) (rate(couponce_stage_duration_seconds_sum{stage="idempotency"}[2m]))
            / (sum by (job) (rate(couponce_stage_duration_seconds_count{stage="idempotency"}[2m])) >= 0.2)
          > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The idempotency check takes {{ $value | humanizeDuration }} on average
          runbook: docs/runbooks.md#couponceidempotencycheckslow

      - alert: CouponceRateLimitingHigh
        expr: |
          sum by (job) (rate(couponce_rate_limited_total[2m]))
            / (job:couponce_requests:rate2m >= 1) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of requests are rate limited'
          runbook: docs/runbooks.md#couponceratelimitinghigh

  - name: couponce-objectives
    interval: 30s
    rules:
      # Objective: 99.9% of writes are not answered 5xx. At 14.4 times the allowed rate, 30 days'
      # budget lasts two days; at 3 times, ten. The long window says that it matters, the short
      # one that it still goes on. `for` outlasts the short window, so a burst cannot fire it.
      - alert: CouponceErrorBudgetFastBurn
        expr: |
          job:couponce_errors_per_request:ratio_rate2m > 14.4 * 0.001
          and job:couponce_errors_per_request:ratio_rate1h > 14.4 * 0.001
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of writes fail'
          runbook: docs/runbooks.md#couponceerrorbudgetfastburn

      - alert: CouponceErrorBudgetSlowBurn
        expr: |
          job:couponce_errors_per_request:ratio_rate10m > 3 * 0.001
          and job:couponce_errors_per_request:ratio_rate6h > 3 * 0.001
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of writes fail, and have for a while'
          runbook: docs/runbooks.md#couponceerrorbudgetslowburn

      # Objective: 99% of claims are answered within 250 ms.
      - alert: CouponceLatencyBudgetFastBurn
        expr: |
          job:couponce_slow_per_claim:ratio_rate2m > 14.4 * 0.01
          and job:couponce_slow_per_claim:ratio_rate1h > 14.4 * 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of claims take longer than 250 ms'
          runbook: docs/runbooks.md#couponcelatencybudgetfastburn

      - alert: CouponceLatencyBudgetSlowBurn
        expr: |
          job:couponce_slow_per_claim:ratio_rate10m > 3 * 0.01
          and job:couponce_slow_per_claim:ratio_rate6h > 3 * 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of claims take longer than 250 ms, and have for a while'
          runbook: docs/runbooks.md#couponcelatencybudgetslowburn

      - alert: CouponceClaimP99High
        expr: |
          job:couponce_claim_duration_seconds:p99_rate2m > 0.5
          and job:couponce_claims:rate2m >= 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The 99th percentile of claims is {{ $value | humanizeDuration }}
          runbook: docs/runbooks.md#couponceclaimp99high

      - alert: CouponceShedding
        expr: |
          sum by (job) (rate(couponce_shed_total[2m])) / (job:couponce_requests:rate2m >= 1) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of writes are turned away by full queues'
          runbook: docs/runbooks.md#couponceshedding

  - name: couponce-service
    interval: 30s
    rules:
      - alert: CouponceDown
        expr: max by (job) (up{job=~".*couponce.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No instance answers Prometheus
          runbook: docs/runbooks.md#couponcedown

      - alert: CouponceInstanceDown
        expr: up{job=~".*couponce.*"} == 0 or couponce_db_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} is down or cannot reach the database'
          runbook: docs/runbooks.md#couponceinstancedown

      - alert: CouponceMetricsMissing
        expr: absent(couponce_build_info) unless on () up{job=~".*couponce.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no Couponce metrics, so the other alerts are blind
          runbook: docs/runbooks.md#couponcemetricsmissing

      - alert: CouponceDatabaseDown
        expr: max by (job) (couponce_db_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No instance can reach the database
          runbook: docs/runbooks.md#couponcedatabasedown

      - alert: CouponceRedisNodeDown
        expr: min by (job, node) (couponce_redis_node_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Redis node {{ $labels.node }} takes no locks
          runbook: docs/runbooks.md#couponceredisnodedown

      # Not a page: claims go on, and the database still stops every duplicate.
      - alert: CouponceRedisQuorumLost
        expr: min by (job) (couponce_redis_quorum) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Most Redis nodes are down, and claims go on without the Redlock
          runbook: docs/runbooks.md#couponceredisquorumlost

      - alert: CouponceFileDescriptorsLow
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) couponce_build_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The process uses {{ $value | humanizePercentage }} of its file descriptors
          runbook: docs/runbooks.md#couponcefiledescriptorslow

      - alert: CouponceLogLinesDropped
        expr: rate(couponce_log_lines_dropped_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Log lines are dropped because nothing reads them fast enough
          runbook: docs/runbooks.md#couponceloglinesdropped

  - name: couponce-activities
    interval: 30s
    rules:
      - alert: CouponceStockNearlyGone
        expr: |
          min by (job, activity, coupon) (couponce_coupon_stock_remaining / couponce_coupon_stock)
          < 0.1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.activity }}/{{ $labels.coupon }} has {{ $value | humanizePercentage }} of its stock left'
          runbook: docs/runbooks.md#couponcestocknearlygone

      - alert: CouponceBudgetNearlyGone
        expr: |
          min by (job, activity) (couponce_activity_budget_remaining / couponce_activity_budget)
          < 0.1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.activity }} has {{ $value | humanizePercentage }} of its budget left'
          runbook: docs/runbooks.md#couponcebudgetnearlygone

      - alert: CouponceEarningsWithheld
        expr: sum by (job, kind) (rate(couponce_earnings_total{outcome="withheld"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Orders keep earning a {{ $labels.kind }} that cannot be given
          runbook: docs/runbooks.md#couponceearningswithheld

      - alert: CouponceVerifyFailed
        expr: max by (job) (couponce_verify_violations) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The books do not add up: the background check found {{ $value | printf "%.0f" }} violations'
          runbook: docs/runbooks.md#couponceverifyfailed

  - name: couponce-workers
    interval: 30s
    rules:
      - alert: CouponceOrderStreamDown
        expr: max by (job) (couponce_stream_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No instance can read the order stream
          runbook: docs/runbooks.md#couponceorderstreamdown

      - alert: CouponceOrderStreamLagging
        expr: max by (job) (couponce_stream_lag + couponce_stream_pending) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} order messages are waiting'
          runbook: docs/runbooks.md#couponceorderstreamlagging

      - alert: CouponceDeadLetters
        expr: max by (job) (couponce_stream_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} order messages could not be applied'
          runbook: docs/runbooks.md#couponcedeadletters

      - alert: CouponceWebhookBacklogHigh
        expr: max by (job) (couponce_webhook_backlog) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} webhook deliveries are waiting'
          runbook: docs/runbooks.md#couponcewebhookbackloghigh

      - alert: CouponceWebhooksFailing
        expr: sum by (job) (rate(couponce_webhook_deliveries_total{outcome="failed"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Webhook deliveries keep running out of retries
          runbook: docs/runbooks.md#couponcewebhooksfailing
