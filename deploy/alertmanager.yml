route:
  receiver: ticket
  group_by: [job, alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 24h
  routes:
    - matchers: [severity="critical"]
      receiver: page
      repeat_interval: 1h

# Until these say where to send, alerts show only on Alertmanager's page. For example:
#     webhook_configs: [{url: https://chat.example.com/hooks/couponce}]
receivers:
  - name: page
  - name: ticket

# One fault, one message.
inhibit_rules:
  - source_matchers: [alertname=~"CouponceDown|CouponceDatabaseDown"]
    target_matchers: [alertname=~"CouponceInstanceDown|Couponce.+Burn|CouponceClaimP99High"]
    equal: [job]
  - source_matchers: [alertname="CouponceErrorBudgetFastBurn"]
    target_matchers: [alertname="CouponceErrorBudgetSlowBurn"]
    equal: [job]
  - source_matchers: [alertname="CouponceLatencyBudgetFastBurn"]
    target_matchers: [alertname=~"CouponceLatencyBudgetSlowBurn|CouponceClaimP99High"]
    equal: [job]
