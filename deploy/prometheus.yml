global:
  scrape_interval: 15s

# Relative to this file, which holds both in the repository and in the container.
rule_files:
  - ../alerts/recording.yml
  - ../alerts/alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The alerts that watch `up` look for "couponce" in the job's name.
  - job_name: couponce
    static_configs:
      - targets: [couponce-1:9464, couponce-2:9464]
