# Each case is a `job` of its own, sampled once a minute. Only `couponce-fires` may ever fire.
rule_files: [../recording.yml, ../alerts.yml]
evaluation_interval: 30s
group_eval_order: [couponce-duplicates.rules, couponce-objectives.rules, couponce-duplicates,
  couponce-objectives, couponce-service, couponce-activities, couponce-workers]
tests:
  - name: CouponceStockNearlyGone
    interval: 1m
    input_series:
      - series: couponce_coupon_stock_remaining{job="couponce-fires",activity="spring",coupon="5-off"}
        values: 900x9 90x19 900x10
      - series: couponce_coupon_stock{job="couponce-fires",activity="spring",coupon="5-off"}
        values: 1000x40
      - series: couponce_coupon_stock_remaining{job="couponce-just-under",activity="spring",coupon="5-off"}
        values: 900x9 101x30
      - series: couponce_coupon_stock{job="couponce-just-under",activity="spring",coupon="5-off"}
        values: 1000x40
      - series: couponce_coupon_stock_remaining{job="couponce-burst",activity="spring",coupon="5-off"}
        values: 900x9 90 900x29
      - series: couponce_coupon_stock{job="couponce-burst",activity="spring",coupon="5-off"}
        values: 1000x40
      - series: couponce_coupon_stock_remaining{job="couponce-cold-start",activity="spring",coupon="5-off"}
        values: _x10 90 900x29
      - series: couponce_coupon_stock{job="couponce-cold-start",activity="spring",coupon="5-off"}
        values: _x10 1000x30
      - series: couponce_coupon_stock_remaining{job="couponce-restart",activity="spring",coupon="5-off"}
        values: 900x9 stale _ 90 900x27
      - series: couponce_coupon_stock{job="couponce-restart",activity="spring",coupon="5-off"}
        values: 1000x40
    alert_rule_test:
      - alertname: CouponceStockNearlyGone
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning, activity: spring, coupon: 5-off}
            exp_annotations:
              summary: spring/5-off has 9% of its stock left
              runbook: docs/runbooks.md#couponcestocknearlygone
      - {alertname: CouponceStockNearlyGone, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceStockNearlyGone",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceBudgetNearlyGone
    interval: 1m
    input_series:
      - series: couponce_activity_budget_remaining{job="couponce-fires",activity="spring",currency="CNY"}
        values: 900x9 90x19 900x10
      - series: couponce_activity_budget{job="couponce-fires",activity="spring",currency="CNY"}
        values: 1000x40
      - series: couponce_activity_budget_remaining{job="couponce-just-under",activity="spring",currency="CNY"}
        values: 900x9 101x30
      - series: couponce_activity_budget{job="couponce-just-under",activity="spring",currency="CNY"}
        values: 1000x40
      - series: couponce_activity_budget_remaining{job="couponce-burst",activity="spring",currency="CNY"}
        values: 900x9 90 900x29
      - series: couponce_activity_budget{job="couponce-burst",activity="spring",currency="CNY"}
        values: 1000x40
      - series: couponce_activity_budget_remaining{job="couponce-cold-start",activity="spring",currency="CNY"}
        values: _x10 90 900x29
      - series: couponce_activity_budget{job="couponce-cold-start",activity="spring",currency="CNY"}
        values: _x10 1000x30
      - series: couponce_activity_budget_remaining{job="couponce-restart",activity="spring",currency="CNY"}
        values: 900x9 stale _ 90 900x27
      - series: couponce_activity_budget{job="couponce-restart",activity="spring",currency="CNY"}
        values: 1000x40
    alert_rule_test:
      - alertname: CouponceBudgetNearlyGone
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning, activity: spring}
            exp_annotations:
              summary: spring has 9% of its budget left
              runbook: docs/runbooks.md#couponcebudgetnearlygone
      - {alertname: CouponceBudgetNearlyGone, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceBudgetNearlyGone",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceEarningsWithheld
    interval: 1m
    input_series:
      - series: couponce_earnings_total{job="couponce-fires",kind="rebate",outcome="withheld"}
        values: 0+0x10 1+1x29 30+0x19
      - series: couponce_earnings_total{job="couponce-just-under",kind="rebate",outcome="withheld"}
        values: 0+0x10 1+1x4 5+0x44
      - series: couponce_earnings_total{job="couponce-burst",kind="rebate",outcome="withheld"}
        values: 0+0x10 5000 5000+0x48
      - series: couponce_earnings_total{job="couponce-low-traffic",kind="rebate",outcome="withheld"}
        values: 0x9 1x19 2x19 3x10
      - series: couponce_earnings_total{job="couponce-cold-start",kind="rebate",outcome="withheld"}
        values: _x10 0 50x49
      - series: couponce_earnings_total{job="couponce-restart",kind="rebate",outcome="withheld"}
        values: 70x19 0x40
    alert_rule_test:
      - alertname: CouponceEarningsWithheld
        eval_time: 27m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: warning, kind: rebate}
            exp_annotations:
              summary: Orders keep earning a rebate that cannot be given
              runbook: docs/runbooks.md#couponceearningswithheld
      - {alertname: CouponceEarningsWithheld, eval_time: 60m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceEarningsWithheld",alertstate="firing"}[2h]))
        eval_time: 60m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]

  - name: CouponceVerifyFailed
    interval: 1m
    input_series:
      - series: couponce_verify_violations{job="couponce-fires"}
        values: 0x9 3x19 0x10
      - series: couponce_verify_violations{job="couponce-just-under"}
        values: 0x9 3x1 0x28
      - series: couponce_verify_violations{job="couponce-burst"}
        values: 0x9 3 0x29
      - series: couponce_verify_violations{job="couponce-cold-start"}
        values: _x10 3 0x29
      - series: couponce_verify_violations{job="couponce-restart"}
        values: 0x9 stale _ 3 0x27
    alert_rule_test:
      - alertname: CouponceVerifyFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: couponce-fires, severity: critical}
            exp_annotations:
              summary: 'The books do not add up: the background check found 3 violations'
              runbook: docs/runbooks.md#couponceverifyfailed
      - {alertname: CouponceVerifyFailed, eval_time: 40m, exp_alerts: []}
    promql_expr_test:
      - expr: group by (job) (count_over_time(ALERTS{alertname="CouponceVerifyFailed",alertstate="firing"}[2h]))
        eval_time: 40m
        exp_samples: [{labels: '{job="couponce-fires"}', value: 1}]
