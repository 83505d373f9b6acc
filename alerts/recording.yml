# The series that the alerts compare with their thresholds. One `job` is one deployment.
#
# "Now" is the last two minutes: short enough that a one-minute burst has left the window
# before `for: 5m` is over, and long enough to hold two samples at a scrape interval of 1m.
groups:
  - name: couponce-duplicates.rules
    interval: 30s
    rules:
      - record: job:couponce_claims:rate2m
        expr: sum by (job) (rate(couponce_requests_total{operation="claim"}[2m]))

      - record: job:couponce_duplicate_claims:rate2m
        expr: sum by (job) (rate(couponce_duplicates_total{operation="claim"}[2m]))

      # Absent below one claim a second, where a single double click would be a large share.
      - record: job:couponce_duplicates_per_claim:ratio_rate2m
        expr: job:couponce_duplicate_claims:rate2m / (job:couponce_claims:rate2m >= 1)

      # The duplicate rate of the last hour's calm moments, once there are three minutes of them
      # (six evaluations). The offset keeps out the beginning of a rise.
      - record: job:couponce_duplicates_per_claim:baseline
        expr: |
          sum_over_time(job:couponce_calm_duplicate_claims:rate2m[1h] offset 5m)
            / sum_over_time(job:couponce_calm_claims:rate2m[1h] offset 5m)
          and count_over_time(job:couponce_calm_claims:rate2m[1h] offset 5m) >= 6

      # Present only during a spike. Below one duplicate in ten seconds, or one in a thousand
      # claims, a rise of a half is chance.
      - record: job:couponce_duplicates_per_claim:spike
        expr: |
          job:couponce_duplicates_per_claim:ratio_rate2m > 0.001
            > 1.5 * job:couponce_duplicates_per_claim:baseline
          and job:couponce_duplicate_claims:rate2m >= 0.1

      # A spike is not calm, so it cannot raise the baseline that it is judged by.
      - record: job:couponce_calm_claims:rate2m
        expr: job:couponce_claims:rate2m >= 1 unless job:couponce_duplicates_per_claim:spike

      - record: job:couponce_calm_duplicate_claims:rate2m
        expr: job:couponce_duplicate_claims:rate2m and job:couponce_calm_claims:rate2m

  - name: couponce-objectives.rules
    interval: 30s
    rules:
      - record: job:couponce_requests:rate2m
        expr: sum by (job) (rate(couponce_requests_total[2m]))

      # Writes answered 5xx. A refusal, such as "sold out", is not an error. The long windows
      # are absent until they hold 500 requests, so that a few errors at night wake nobody.
      - record: job:couponce_errors_per_request:ratio_rate2m
        expr: |
          sum by (job) (rate(couponce_errors_total[2m]))
            / sum by (job) (rate(couponce_requests_total[2m]))

      - record: job:couponce_errors_per_request:ratio_rate10m
        expr: |
          sum by (job) (rate(couponce_errors_total[10m]))
            / sum by (job) (rate(couponce_requests_total[10m]))

      - record: job:couponce_errors_per_request:ratio_rate1h
        expr: |
          sum by (job) (increase(couponce_errors_total[1h]))
            / (sum by (job) (increase(couponce_requests_total[1h])) >= 500)

      - record: job:couponce_errors_per_request:ratio_rate6h
        expr: |
          sum by (job) (increase(couponce_errors_total[6h]))
            / (sum by (job) (increase(couponce_requests_total[6h])) >= 500)

      # Claims that took longer than 250 ms, with the same floor.
      - record: job:couponce_slow_per_claim:ratio_rate2m
        expr: |
          1 - sum by (job) (rate(couponce_claim_duration_seconds_bucket{le="0.25"}[2m]))
            / sum by (job) (rate(couponce_claim_duration_seconds_count[2m]))

      - record: job:couponce_slow_per_claim:ratio_rate10m
        expr: |
          1 - sum by (job) (rate(couponce_claim_duration_seconds_bucket{le="0.25"}[10m]))
            / sum by (job) (rate(couponce_claim_duration_seconds_count[10m]))

      - record: job:couponce_slow_per_claim:ratio_rate1h
        expr: |
          1 - sum by (job) (increase(couponce_claim_duration_seconds_bucket{le="0.25"}[1h]))
            / (sum by (job) (increase(couponce_claim_duration_seconds_count[1h])) >= 500)

      - record: job:couponce_slow_per_claim:ratio_rate6h
        expr: |
          1 - sum by (job) (increase(couponce_claim_duration_seconds_bucket{le="0.25"}[6h]))
            / (sum by (job) (increase(couponce_claim_duration_seconds_count[6h])) >= 500)

      - record: job:couponce_claim_duration_seconds:p99_rate2m
        expr: |
          histogram_quantile(0.99,
            sum by (job, le) (rate(couponce_claim_duration_seconds_bucket[2m])))
