apiVersion: 1
providers:
  - name: couponce
    folder: Couponce
    type: file
    options: {path: /etc/dashboards}
