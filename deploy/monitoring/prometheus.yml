# Scrapes the three roles. Under `boughtwith up`, list the API alone.
# With a mapping, add mapper:9100.
# List every copy, not a load balancer: each reports its own requests.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One job a shop. The alerts expect its name to start with "boughtwith".
  - job_name: boughtwith
    authorization:
      credentials_file: metrics-token  # Holds BOUGHTWITH_METRICS_TOKEN.
    static_configs:
      - targets:
          - api:8000
          - consumer:9100  # BOUGHTWITH_PROBE_PORT
          - miner:9100
