# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a process that is gone fires, and a restart does not
    interval: 1m
    input_series:
      - series: 'up{job="boughtwith", instance="gone"}'
        values: 0x40
      - series: 'up{job="boughtwith", instance="restarting"}'
        values: 1x39 0
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithDown
        exp_alerts:
          - exp_labels: {job: boughtwith, instance: gone, severity: critical}
            exp_annotations:
              summary: gone can't be scraped.
              action: Check that the process runs, and that Prometheus has the right token.

  - name: a server fires only when no API reaches it
    interval: 1m
    input_series:
      - series: 'boughtwith_server_up{job="boughtwith", server="kafka", instance="a"}'
        values: 0x40
      - series: 'boughtwith_server_up{job="boughtwith", server="redis", instance="a"}'
        values: 0x40
      - series: 'boughtwith_server_up{job="boughtwith", server="redis", instance="b"}'
        values: 1x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithServerAway
        exp_alerts:
          - exp_labels: {job: boughtwith, server: kafka, severity: critical}
            exp_annotations:
              summary: No API can reach kafka.
              action: Bring it back. Carts are still answered, and the roles need no restart.

  - name: only the stuck loop fires
    interval: 1m
    input_series:
      - series: 'boughtwith_loop_stuck{job="boughtwith", instance="miner"}'
        values: 1x40
      - series: 'boughtwith_loop_stuck{job="boughtwith", instance="consumer"}'
        values: 0x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithLoopStuck
        exp_alerts:
          - exp_labels: {job: boughtwith, instance: miner, severity: critical}
            exp_annotations:
              summary: miner makes no progress.
              action: Restart it. Its /healthz names the step. Nothing stored is lost.

  - name: a failing route is not drowned by a busy one
    interval: 1m
    input_series:
      - series: 'boughtwith_http_responses_total{job="boughtwith", route="/v1/events", status="503"}'
        values: 0+1x40
      - series: 'boughtwith_http_responses_total{job="boughtwith", route="/v1/events", status="202"}'
        values: 0+9x40
      - series: 'boughtwith_http_responses_total{job="boughtwith", route="/v1/recommendations", status="503"}'
        values: 0+1x40
      - series: 'boughtwith_http_responses_total{job="boughtwith", route="/v1/recommendations", status="200"}'
        values: 0+1000x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithErrors
        exp_alerts:
          - exp_labels: {job: boughtwith, route: /v1/events, severity: critical}
            exp_annotations:
              summary: Over 5% of requests to /v1/events fail.
              action: Read the API's log. A 503 names its cause in the response.

  - name: one slow cart in fifty fires, and one in a thousand does not
    interval: 1m
    input_series:
      - series: 'boughtwith_http_request_seconds_bucket{job="boughtwith", route="/v1/recommendations", le="0.05"}'
        values: 0+980x40
      - series: 'boughtwith_http_request_seconds_bucket{job="boughtwith", route="/v1/recommendations", le="0.1"}'
        values: 0+1000x40
      - series: 'boughtwith_http_request_seconds_bucket{job="boughtwith", route="/v1/recommendations", le="+Inf"}'
        values: 0+1000x40
      - series: 'boughtwith_http_request_seconds_bucket{job="boughtwith-quick", route="/v1/recommendations", le="0.05"}'
        values: 0+999x40
      - series: 'boughtwith_http_request_seconds_bucket{job="boughtwith-quick", route="/v1/recommendations", le="0.1"}'
        values: 0+1000x40
      - series: 'boughtwith_http_request_seconds_bucket{job="boughtwith-quick", route="/v1/recommendations", le="+Inf"}'
        values: 0+1000x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithSlowAnswers
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: warning}
            exp_annotations:
              summary: Over 1% of carts take more than 50 ms.
              action: Give the API more cores and workers, or move the re-miner off its machine.

  - name: a stopped consumer fires, and a busy or idle one does not
    interval: 1m
    input_series:
      - series: 'boughtwith_consumer_lag{job="boughtwith"}'
        values: 3x40
      - series: 'boughtwith_consumer_events_total{job="boughtwith", outcome="used"}'
        values: 50x40
      - series: 'boughtwith_consumer_lag{job="boughtwith-busy"}'
        values: 5000x40
      - series: 'boughtwith_consumer_events_total{job="boughtwith-busy", outcome="used"}'
        values: 0+60000x40
      - series: 'boughtwith_consumer_lag{job="boughtwith-idle"}'
        values: 0x40
      - series: 'boughtwith_consumer_events_total{job="boughtwith-idle", outcome="used"}'
        values: 50x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithConsumerBehind
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: warning}
            exp_annotations:
              summary: Events wait more than five minutes to be read.
              action: Start or restart a consumer. With Kafka, add consumers, up to one a partition.

  - name: many bad events fire, also in bursts, and a few or a mended sender do not
    interval: 1m
    input_series:
      - series: 'boughtwith_unusable_events_ratio{job="boughtwith"}'
        values: 0x20 0.2x20
      - series: 'boughtwith_unusable_events_ratio{job="boughtwith-bursts"}'
        values: 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0
      - series: 'boughtwith_unusable_events_ratio{job="boughtwith-few"}'
        values: 0x40
      - series: 'boughtwith_unusable_events_ratio{job="boughtwith-mended"}'
        values: 1x32 0x8
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithEventsRejected
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: warning}
            exp_annotations:
              summary: Over 10% of events can't be used.
              action: Mend the sender. `boughtwith status` names the commonest cause.
          - exp_labels: {job: boughtwith-bursts, severity: warning}
            exp_annotations:
              summary: Over 10% of events can't be used.
              action: Mend the sender. `boughtwith status` names the commonest cause.

  - name: a permanent error fires from the status or a loop, and an outage does not
    interval: 1m
    input_series:
      - series: 'boughtwith_notice{job="boughtwith", code="permanent_error"}'
        values: 1x40
      - series: 'boughtwith_loop_failing{job="boughtwith-loop"}'
        values: 1x40
      - series: 'boughtwith_notice{job="boughtwith-away", code="log_away"}'
        values: 1x40
      - series: 'boughtwith_notice{job="boughtwith-away", code="permanent_error"}'
        values: 0x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithPermanentError
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: critical}
            exp_annotations:
              summary: Redis or Kafka refuses a role, and waiting will not mend it.
              action: Correct what `boughtwith status` or the role's log names.
          - exp_labels: {job: boughtwith-loop, severity: critical}
            exp_annotations:
              summary: Redis or Kafka refuses a role, and waiting will not mend it.
              action: Correct what `boughtwith status` or the role's log names.

  - name: a compacted topic fires at once, and a mended one does not
    interval: 1m
    input_series:
      - series: 'boughtwith_notice{job="boughtwith", code="topic_compacted"}'
        values: 0x39 1
      - series: 'boughtwith_notice{job="boughtwith-mended", code="topic_compacted"}'
        values: 1x39 0
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithTopicCompacted
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: critical}
            exp_annotations:
              summary: The Kafka topic is compacted, which deletes cart events.
              action: Set the topic's cleanup.policy to delete.

  - name: a lasting lack of suggestions fires, and a short one does not
    interval: 1m
    input_series:
      - series: 'boughtwith_notice{job="boughtwith", code="no_suggestions"}'
        values: 1x40
      - series: 'boughtwith_notice{job="boughtwith-new", code="no_suggestions"}'
        values: 0x30 1x10
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithNoSuggestions
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: warning}
            exp_annotations:
              summary: There are rules, but no product gets a suggestion.
              action: Run `boughtwith status` for what to do.

  - name: a new loss fires, and an old one does not
    interval: 1m
    input_series:
      - series: 'boughtwith_consumer_events_total{job="boughtwith", outcome="missed"}'
        values: 0x30 7x10
      - series: 'boughtwith_consumer_events_total{job="boughtwith-old", outcome="missed"}'
        values: 7x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithEventsMissed
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: warning}
            exp_annotations:
              summary: The log lost events before they were read.
              action: Raise the topic's retention, and import the orders of that time again.

  - name: lasting failure fires, and one failed run does not
    interval: 1m
    input_series:
      - series: 'boughtwith_remine_failing{job="boughtwith"}'
        values: 1x40
      - series: 'boughtwith_remine_failing{job="boughtwith-once"}'
        values: 0x38 1 1
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithMiningFails
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: warning}
            exp_annotations:
              summary: Re-mines fail, so the rules stay as they are.
              action: Run `boughtwith status` for the cause, which is usually a lack of memory.

  - name: unchecked rules and no re-miner fire, and an idle, paused or hourly shop does not
    interval: 1m
    input_series:
      - series: 'boughtwith_rule_checked_age_seconds{job="boughtwith"}'
        values: 0+60x40
      - series: 'boughtwith_remine_interval_seconds{job="boughtwith"}'
        values: 30x40
      - series: 'boughtwith_remine_paused{job="boughtwith"}'
        values: 0x40
      - series: 'boughtwith_miner_running{job="boughtwith-no-miner"}'
        values: 0x40
      - series: 'boughtwith_rule_checked_age_seconds{job="boughtwith-idle"}'
        values: 20x40
      - series: 'boughtwith_remine_interval_seconds{job="boughtwith-idle"}'
        values: 30x40
      - series: 'boughtwith_rule_age_seconds{job="boughtwith-idle"}'
        values: 90000+60x40
      - series: 'boughtwith_miner_running{job="boughtwith-idle"}'
        values: 1x40
      - series: 'boughtwith_rule_checked_age_seconds{job="boughtwith-paused"}'
        values: 0+60x40
      - series: 'boughtwith_remine_interval_seconds{job="boughtwith-paused"}'
        values: 30x40
      - series: 'boughtwith_remine_paused{job="boughtwith-paused"}'
        values: 1x40
      - series: 'boughtwith_rule_checked_age_seconds{job="boughtwith-hourly"}'
        values: 0+60x40
      - series: 'boughtwith_remine_interval_seconds{job="boughtwith-hourly"}'
        values: 3600x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithRulesStale
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: warning}
            exp_annotations:
              summary: The rules are not being kept up to date.
              action: Start or restart a re-miner, and read its log.
          - exp_labels: {job: boughtwith-no-miner, severity: warning}
            exp_annotations:
              summary: The rules are not being kept up to date.
              action: Start or restart a re-miner, and read its log.

  - name: a paused topic fires, and a short pause does not
    interval: 1m
    input_series:
      - series: 'boughtwith_notice{job="boughtwith", code="topic_paused"}'
        values: 1x40
      - series: 'boughtwith_notice{job="boughtwith-other", code="no_mapper"}'
        values: 0x38 1 1
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithTopicNotRead
        exp_alerts:
          - exp_labels: {job: boughtwith, severity: critical}
            exp_annotations:
              summary: A mapped topic is not being read.
              action: Run `boughtwith status`, which names the topic and the cause.

  - name: only the topic that is behind fires, and only the one that matches nothing
    interval: 1m
    input_series:
      - series: 'boughtwith_topic_lag{job="boughtwith", topic="orders"}'
        values: 5000x40
      - series: 'boughtwith_topic_lag{job="boughtwith", topic="stock"}'
        values: 50x40
      - series: 'boughtwith_topic_records_total{job="boughtwith", topic="orders", outcome="mapped"}'
        values: 0+100x40
      - series: 'boughtwith_topic_records_total{job="boughtwith", topic="stock", outcome="mapped"}'
        values: 7x40
      - series: 'boughtwith_topic_records_total{job="boughtwith", topic="stock", outcome="passed_over"}'
        values: 0+100x40
    alert_rule_test:
      - eval_time: 40m
        alertname: BoughtwithTopicBehind
        exp_alerts:
          - exp_labels: {job: boughtwith, topic: orders, severity: warning}
            exp_annotations:
              summary: Records of orders wait more than five minutes to be read.
              action: Add mappers, up to one a partition, or end a producer's open transaction.
      - eval_time: 40m
        alertname: BoughtwithTopicUnmatched
        exp_alerts:
          - exp_labels: {job: boughtwith, topic: stock, severity: warning}
            exp_annotations:
              summary: The mapping matches no recent record of stock.
              action: Correct it, restart, and run `boughtwith reread`.
