# Every API reports the same figures from Redis, hence `max`. Requests are its own, hence `sum`.
groups:
  - name: boughtwith
    rules:
      - alert: BoughtwithDown
        expr: up{job=~"boughtwith.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't be scraped."
          action: Check that the process runs, and that Prometheus has the right token.

      - alert: BoughtwithServerAway
        expr: max by (job, server) (boughtwith_server_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No API can reach {{ $labels.server }}."
          action: Bring it back. Carts are still answered, and the roles need no restart.

      - alert: BoughtwithLoopStuck
        expr: boughtwith_loop_stuck == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} makes no progress."
          action: Restart it. Its /healthz names the step. Nothing stored is lost.

      - alert: BoughtwithErrors
        expr: >
          sum by (job, route) (rate(boughtwith_http_responses_total{status=~"5.."}[5m]))
          / sum by (job, route) (rate(boughtwith_http_responses_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of requests to {{ $labels.route }} fail."
          action: Read the API's log. A 503 names its cause in the response.

      - alert: BoughtwithSlowAnswers
        expr: >
          histogram_quantile(0.99, sum by (job, le)
          (rate(boughtwith_http_request_seconds_bucket{route="/v1/recommendations"}[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of carts take more than 50 ms.
          action: Give the API more cores and workers, or move the re-miner off its machine.

      - alert: BoughtwithConsumerBehind
        # More is waiting than was read in the last five minutes.
        expr: >
          max by (job) (boughtwith_consumer_lag) > max by (job)
          (sum without (outcome) (increase(boughtwith_consumer_events_total[5m])))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Events wait more than five minutes to be read.
          action: Start or restart a consumer. With Kafka, add consumers, up to one a partition.

      - alert: BoughtwithEventsRejected
        # The gauge covers only the newest events, so in a busy shop it jumps about.
        expr: max by (job) (avg_over_time(boughtwith_unusable_events_ratio[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of events can't be used.
          action: Mend the sender. `boughtwith status` names the commonest cause.

      - alert: BoughtwithPermanentError
        expr: >
          max by (job) (boughtwith_notice{code="permanent_error"}) == 1
          or max by (job) (boughtwith_loop_failing) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Redis or Kafka refuses a role, and waiting will not mend it.
          action: Correct what `boughtwith status` or the role's log names.

      - alert: BoughtwithTopicCompacted
        expr: max by (job) (boughtwith_notice{code="topic_compacted"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The Kafka topic is compacted, which deletes cart events.
          action: Set the topic's cleanup.policy to delete.

      - alert: BoughtwithNoSuggestions
        expr: max by (job) (boughtwith_notice{code="no_suggestions"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: There are rules, but no product gets a suggestion.
          action: Run `boughtwith status` for what to do.

      - alert: BoughtwithEventsMissed
        expr: max by (job) (increase(boughtwith_consumer_events_total{outcome="missed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: The log lost events before they were read.
          action: Raise the topic's retention, and import the orders of that time again.

      - alert: BoughtwithMiningFails
        expr: max by (job) (boughtwith_remine_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Re-mines fail, so the rules stay as they are.
          action: Run `boughtwith status` for the cause, which is usually a lack of memory.

      - alert: BoughtwithRulesStale
        expr: >
          max by (job) (boughtwith_rule_checked_age_seconds)
          > 900 + 3 * max by (job) (boughtwith_remine_interval_seconds)
          unless max by (job) (boughtwith_remine_paused) == 1
          or max by (job) (boughtwith_miner_running) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The rules are not being kept up to date.
          action: Start or restart a re-miner, and read its log.

      - alert: BoughtwithTopicNotRead
        expr: max by (job) (boughtwith_notice{code=~"no_mapper|topic_paused"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A mapped topic is not being read.
          action: Run `boughtwith status`, which names the topic and the cause.

      - alert: BoughtwithTopicBehind
        expr: >
          max by (job, topic) (boughtwith_topic_lag) > max by (job, topic)
          (sum without (outcome) (increase(boughtwith_topic_records_total[5m])))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Records of {{ $labels.topic }} wait more than five minutes to be read."
          action: Add mappers, up to one a partition, or end a producer's open transaction.

      - alert: BoughtwithTopicUnmatched
        # It also fires for a mapping that used to match, as after a producer renames a status.
        expr: >
          max by (job, topic) (increase(boughtwith_topic_records_total{outcome="mapped"}[6h])) == 0
          and max by (job, topic) (increase(boughtwith_topic_records_total[6h])) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The mapping matches no recent record of {{ $labels.topic }}."
          action: Correct it, restart, and run `boughtwith reread`.
