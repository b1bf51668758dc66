# For `promtool test rules`. Each alert is quiet through what is harmless, and then fires.
rule_files: [../../deploy/alerts.yml]
tests:
  - name: one gateway of two goes, then the runner is unready and the webhooker gone
    interval: 1m
    input_series:
      - {series: 'houston_ready{component="gateway",instance="a"}', values: 1x30}
      - {series: 'houston_ready{component="gateway",instance="b"}', values: 0x30}
      - {series: 'houston_ready{component="runner"}', values: 1x10 0x20}
      - {series: 'houston_ready{component="webhooker"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: HoustonServiceDown, eval_time: 10m}
      - alertname: HoustonServiceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, component: runner}
            exp_annotations: {summary: "No runner is ready. Its /readyz or its log says why."}
          - exp_labels: {severity: critical, component: webhooker}
            exp_annotations: {summary: "No webhooker is ready. Its /readyz or its log says why."}

  - name: conflicts and one election, then an outage
    interval: 1m
    input_series:
      - {series: 'houston_append_failures_total{cause="conflict"}', values: 0+50x40}
      - {series: 'houston_append_failures_total{cause="unknown"}', values: 0x3 9x16 9+5x20}
    alert_rule_test:
      - {alertname: HoustonAppendsFailing, eval_time: 8m}
      - alertname: HoustonAppendsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "NATS does not confirm writes. Check its quorum and its disks."}

  - name: rate limits, then 503s
    interval: 1m
    input_series:
      - {series: 'houston_request_duration_seconds_count', values: 0+100x40}
      - {series: 'houston_refusals_total{status="429"}', values: 0+50x40}
      - {series: 'houston_refusals_total{status="503"}', values: 0x19 0+10x20}
    alert_rule_test:
      - {alertname: HoustonRequestsFailing, eval_time: 19m}
      - alertname: HoustonRequestsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Over 5% of requests fail. The gateways' logs have the causes."}

  - name: a loss is news for a day
    interval: 1h
    input_series:
      - {series: 'houston_lost_messages{stream="HOUSTON_LOG_0"}', values: 0 0 80x30}
      - {series: 'houston_last_loss_timestamp_seconds{stream="HOUSTON_LOG_0"}', values: 0 0 7200x30}
    alert_rule_test:
      - {alertname: HoustonMessagesLost, eval_time: 1h}
      - alertname: HoustonMessagesLost
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: critical, stream: HOUSTON_LOG_0}
            exp_annotations: {summary: "HOUSTON_LOG_0 has lost at least 80 acknowledged messages. See docs/operating/damage.md."}
      - {alertname: HoustonMessagesLost, eval_time: 27h}

  - name: the storage fills
    interval: 1m
    input_series:
      - {series: houston_storage_limit_bytes, values: 100x20}
      - {series: houston_storage_room_bytes, values: 6x9 4x10}
    alert_rule_test:
      - {alertname: HoustonStorageFull, eval_time: 9m}
      - alertname: HoustonStorageFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "New work is refused, or soon will be. Delete missions, or give NATS more room."}

  - name: a disk fills
    interval: 1m
    input_series:
      - {series: 'houston_disk_size_bytes{instance="a"}', values: 100x40}
      - {series: 'houston_disk_free_bytes{instance="a"}', values: 11x19 9x20}
    alert_rule_test:
      - {alertname: HoustonDiskFilling, eval_time: 19m}
      - alertname: HoustonDiskFilling
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "The data folder's disk on a is over 90% full."}

  - name: a tenth of the writes become slow
    interval: 1m
    input_series:
      - {series: 'houston_append_duration_seconds_bucket{le="0.5"}', values: 0+100x19 2000+90x20}
      - {series: 'houston_append_duration_seconds_bucket{le="1"}', values: 0+100x40}
      - {series: 'houston_append_duration_seconds_bucket{le="+Inf"}', values: 0+100x40}
    alert_rule_test:
      - {alertname: HoustonAppendsSlow, eval_time: 19m}
      - alertname: HoustonAppendsSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "One write in 100 takes over 0.5 s. Check the disks and the network of NATS."}

  - name: a node restarts, and later stays down
    interval: 1m
    input_series:
      - {series: 'houston_stream_replicas_behind{stream="S"}', values: 0x9 1x4 0x4 1x20}
    alert_rule_test:
      - {alertname: HoustonReplicaBehind, eval_time: 14m}
      - alertname: HoustonReplicaBehind
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, stream: S}
            exp_annotations: {summary: "A replica of S is offline or behind. One more loss may stop writes."}

  - name: an index falls behind
    interval: 1m
    input_series:
      - {series: 'houston_index_lag_seconds{instance="a"}', values: 0.01x19 3x20}
    alert_rule_test:
      - {alertname: HoustonIndexBehind, eval_time: 19m}
      - alertname: HoustonIndexBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Reads on a wait over 1 s for its index."}

  - name: a queue stands still
    interval: 1m
    input_series:
      - {series: 'houston_turns_waiting', values: 0 3 0 3 0 3 0 3 0 3 0 3x20}
    alert_rule_test:
      - {alertname: HoustonTurnsWaiting, eval_time: 10m}
      - alertname: HoustonTurnsWaiting
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Turns wait for a runner. Add runners, or raise --max-turns."}

  - name: a queue moves slowly
    interval: 1m
    input_series:
      - {series: 'houston_turn_wait_seconds_bucket{le="10"}', values: 0+10x19 200x20}
      - {series: 'houston_turn_wait_seconds_bucket{le="30"}', values: 0+10x40}
      - {series: 'houston_turn_wait_seconds_bucket{le="+Inf"}', values: 0+10x40}
    alert_rule_test:
      - {alertname: HoustonTurnsWaiting, eval_time: 19m}
      - alertname: HoustonTurnsWaiting
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Turns wait for a runner. Add runners, or raise --max-turns."}

  - name: an agent's queue drains within the hour, then one does not
    interval: 1m
    input_series:
      - {series: 'houston_queue_age_seconds{instance="a"}', values: 0+60x55 0+60x70}
      - {series: 'houston_queue_age_seconds{instance="b"}', values: 0+60x55 0+60x70}
    alert_rule_test:
      - {alertname: HoustonQueueOld, eval_time: 55m}
      - {alertname: HoustonQueueOld, eval_time: 110m}
      - alertname: HoustonQueueOld
        eval_time: 125m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A request has been queued for over an hour. houston status names the agent; resume it, or raise its concurrency."}

  - name: an agent is paused for a while, then forgotten
    interval: 1m
    input_series:
      - {series: 'houston_queues_paused', values: 1x20 0x5 1x40}
    alert_rule_test:
      - {alertname: HoustonQueuePaused, eval_time: 20m}
      - {alertname: HoustonQueuePaused, eval_time: 50m}
      - alertname: HoustonQueuePaused
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "An agent is paused with work queued. houston status names it, and houston agent resume starts it."}

  - name: timers are late for a moment, then stuck
    interval: 1m
    input_series:
      - {series: 'houston_timers_overdue_seconds', values: 0 90 150 0x5 60+60x10}
    alert_rule_test:
      - {alertname: HoustonTimersLate, eval_time: 7m}
      - alertname: HoustonTimersLate
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A timer is over a minute overdue. The gateways' logs say why."}

  - name: the only turn fails, then many do
    interval: 1m
    input_series:
      - {series: 'houston_turns_total{outcome="completed"}', values: 0x19 0+2x20}
      - {series: 'houston_turns_total{outcome="failed"}', values: 0 1x18 1+2x20}
    alert_rule_test:
      - {alertname: HoustonTurnsFailing, eval_time: 9m}
      - alertname: HoustonTurnsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Over 25% of turns fail. The log names the missions, and each has its error."}

  - name: one runner dies with 500 turns, then two more die
    interval: 1m
    input_series:
      - {series: 'houston_takeovers_total', values: 0x1 500x19 501x9 502x20}
    alert_rule_test:
      - {alertname: HoustonRunnersDying, eval_time: 20m}
      - alertname: HoustonRunnersDying
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Runners keep stopping with turns in hand. Look for crashes and kills for memory."}

  - name: a model refuses, then its provider is down
    interval: 1m
    input_series:
      - {series: 'houston_model_call_duration_seconds_count{provider="p",outcome="refusal"}', values: 0+5x19 100x20}
      - {series: 'houston_model_call_duration_seconds_count{provider="p",outcome="unavailable"}', values: 0x19 0+5x20}
    alert_rule_test:
      - {alertname: HoustonProviderFailing, eval_time: 19m}
      - alertname: HoustonProviderFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, provider: p}
            exp_annotations: {summary: "Most calls to provider p fail."}

  - name: retries wait, then new deliveries do
    interval: 1m
    input_series:
      - {series: 'houston_webhook_backlog{state="taken"}', values: 5000x40}
      - {series: 'houston_webhook_backlog{state="waiting"}', values: 0x19 500x20}
    alert_rule_test:
      - {alertname: HoustonWebhookBacklog, eval_time: 19m}
      - alertname: HoustonWebhookBacklog
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Webhookers do not keep up. Add one."}

  - name: a delivery is retried, then given up
    interval: 1m
    input_series:
      - {series: 'houston_webhook_attempts_total{outcome="retried"}', values: 0+1x40}
      - {series: 'houston_webhook_attempts_total{outcome="abandoned"}', values: 0x19 1x20}
    alert_rule_test:
      - {alertname: HoustonWebhooksAbandoned, eval_time: 19m}
      - alertname: HoustonWebhooksAbandoned
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "A webhook ran out of retries. The webhookers' logs name its mission."}
