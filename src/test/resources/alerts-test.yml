# For promtool: every rule fires for an agent in trouble, and none for one in a short outage.
rule_files: [../../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'sluice_store_failed{instance="bad"}', values: 1x90}
      - {series: 'sluice_certificate_expiry_timestamp_seconds{instance="bad",setting="s"}', values: 2500000x90}
      - {series: 'sluice_store_damaged{instance="bad"}', values: 1x90}
      - {series: 'sluice_store_max_bytes{instance="bad"}', values: 1000x90}
      - {series: 'sluice_store_free_bytes{instance="bad"}', values: 100-1x90}
      - {series: 'sluice_cluster_state{instance="bad",cluster="c",state="blocked"}', values: 1x90}
      - {series: 'sluice_cluster_oldest_pending_seconds{instance="bad",cluster="c"}', values: 0+60x90}
      - {series: 'sluice_cluster_budget_max_bytes{instance="bad",cluster="c"}', values: 100x90}
      - {series: 'sluice_cluster_budget_used_bytes{instance="bad",cluster="c"}', values: 100x90}
      - {series: 'sluice_cluster_dead_letters{instance="bad",cluster="c"}', values: 2x90}
      - {series: 'sluice_cluster_expired_messages_total{instance="bad",cluster="c"}', values: 0+1x90}
      - {series: 'sluice_cluster_dropped_messages_total{instance="bad",cluster="c"}', values: 0x90}

      - {series: 'sluice_store_failed{instance="good"}', values: 0x90}
      - {series: 'sluice_certificate_expiry_timestamp_seconds{instance="good",setting="s"}', values: 2700000x90}
      - {series: 'sluice_store_damaged{instance="good"}', values: 0x90}
      - {series: 'sluice_store_max_bytes{instance="good"}', values: 1000x90}
      - {series: 'sluice_store_free_bytes{instance="good"}', values: 900x60 900-1x30}
      - {series: 'sluice_cluster_state{instance="good",cluster="c",state="offline"}', values: 0x60 1x30}
      - {series: 'sluice_cluster_oldest_pending_seconds{instance="good",cluster="c"}', values: 0x60 0+60x30}
      - {series: 'sluice_cluster_budget_max_bytes{instance="good",cluster="c"}', values: 100x90}
      - {series: 'sluice_cluster_budget_used_bytes{instance="good",cluster="c"}', values: 79x90}
      - {series: 'sluice_cluster_dead_letters{instance="good",cluster="c"}', values: 0x90}
      - {series: 'sluice_cluster_expired_messages_total{instance="good",cluster="c"}', values: 5x90}
      - {series: 'sluice_cluster_dropped_messages_total{instance="good",cluster="c"}', values: 0x90}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples:
          - {labels: '{instance="bad"}', value: 11}
