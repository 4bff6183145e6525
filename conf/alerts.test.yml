# For each rule, the instance "sick" fires it, though not too early, and "well" does not.
rule_files: [alerts.yml]
tests:
  - name: GenremilterDown
    interval: 1m
    input_series:
      - {series: 'up{instance="sick", job="genremilter"}', values: 0x60}
      - {series: 'up{instance="well", job="genremilter"}', values: 1x20 0 1x40}
    alert_rule_test:
      - {alertname: GenremilterDown, eval_time: 1m}
      - alertname: GenremilterDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick, job: genremilter}
            exp_annotations:
              summary: The daemon does not answer, so mail is unfiltered or deferred.

  - name: A missing scrape job does not pass for health
    interval: 1m
    alert_rule_test:
      - alertname: GenremilterDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: genremilter}
            exp_annotations:
              summary: The daemon does not answer, so mail is unfiltered or deferred.

  - name: GenremilterNoWorkers
    interval: 1m
    input_series:
      - {series: 'genremilter_workers{instance="sick"}', values: 0x60}
      - {series: 'genremilter_workers{instance="well"}', values: 2x60}
    alert_rule_test:
      - {alertname: GenremilterNoWorkers, eval_time: 1m}
      - alertname: GenremilterNoWorkers
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations:
              summary: No worker is serving. See the daemon's log.

  - name: GenremilterNextHopDown
    interval: 1m
    input_series:
      - {series: 'genremilter_next_hop_errors_total{instance="sick"}', values: 0+1x60}
      - {series: 'genremilter_next_hop_errors_total{instance="well"}', values: 0x4 1x60}
    alert_rule_test:
      - {alertname: GenremilterNextHopDown, eval_time: 9m}
      - alertname: GenremilterNextHopDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations:
              summary: The proxy cannot reach its next hop, so mail is deferred.

  - name: GenremilterStoreDown
    interval: 1m
    input_series:
      - {series: 'genremilter_store_up{instance="sick"}', values: 0x60}
      - {series: 'genremilter_store_up{instance="well"}', values: 1x60}
    alert_rule_test:
      - {alertname: GenremilterStoreDown, eval_time: 4m}
      - alertname: GenremilterStoreDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations:
              summary: The store does not answer, so nothing is learned. Run genremilter doctor.

  - name: GenremilterUnscored
    interval: 1m
    input_series:
      - {series: 'genremilter_unscored_total{instance="sick", reason="error"}', values: 0+2x60}
      - {series: 'genremilter_unscored_total{instance="well", reason="error"}', values: 0+1x60}
      - {series: 'genremilter_verdict_seconds_count{instance="sick"}', values: 0+100x60}
      - {series: 'genremilter_verdict_seconds_count{instance="well"}', values: 0+200x60}
    alert_rule_test:
      - {alertname: GenremilterUnscored, eval_time: 19m}
      - alertname: GenremilterUnscored
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Over 1% of mail is delivered unscored. The log gives the cause.

  - name: GenremilterSlow
    interval: 1m
    input_series:
      - {series: 'genremilter_verdict_seconds_bucket{instance="sick", le="0.25"}', values: 0+90x60}
      - {series: 'genremilter_verdict_seconds_bucket{instance="well", le="0.25"}', values: 0+99x60}
      - {series: 'genremilter_verdict_seconds_bucket{instance="sick", le="1.0"}', values: 0+100x60}
      - {series: 'genremilter_verdict_seconds_bucket{instance="well", le="1.0"}', values: 0+100x60}
      - {series: 'genremilter_verdict_seconds_bucket{instance="sick", le="+Inf"}', values: 0+100x60}
      - {series: 'genremilter_verdict_seconds_bucket{instance="well", le="+Inf"}', values: 0+100x60}
    alert_rule_test:
      - {alertname: GenremilterSlow, eval_time: 19m}
      - alertname: GenremilterSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Over 5% of verdicts take more than 250 ms. Check the host's load.

  - name: GenremilterRestarting
    interval: 1m
    input_series:
      - {series: 'genremilter_restarts_total{instance="sick"}', values: 0+1x60}
      - {series: 'genremilter_restarts_total{instance="well"}', values: 0x4 1x60}
    alert_rule_test:
      - {alertname: GenremilterRestarting, eval_time: 2m}
      - alertname: GenremilterRestarting
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Processes keep dying. See the daemon's log.

  - name: GenremilterReloadFailed
    interval: 1m
    input_series:
      - {series: 'genremilter_reload_errors_total{instance="sick"}', values: 0x4 1x60}
      - {series: 'genremilter_reload_errors_total{instance="well"}', values: 0x60}
    alert_rule_test:
      - {alertname: GenremilterReloadFailed, eval_time: 4m}
      - alertname: GenremilterReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: A reload kept the old settings. Mend the file before the next start.

  - name: GenremilterNotReady
    interval: 1m
    input_series:
      - {series: 'genremilter_ready{instance="sick"}', values: 0x1500}
      - {series: 'genremilter_ready{instance="well"}', values: 0x600 1x900}
    alert_rule_test:
      - {alertname: GenremilterNotReady, eval_time: 23h}
      - alertname: GenremilterNotReady
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Nothing has been flagged for a day. genremilter status says why.

  - name: GenremilterManyRescues
    interval: 1m
    input_series:
      - {series: 'genremilter_rescues_total{instance="sick", genre="scam"}', values: 0+1x60}
      - {series: 'genremilter_rescues_total{instance="well", genre="scam"}', values: 0+1x60}
      - {series: 'genremilter_verdicts_total{instance="sick", verdict="spam", action="tag", genre="none"}', values: 0+20x60}
      - {series: 'genremilter_verdicts_total{instance="well", verdict="spam", action="tag", genre="none"}', values: 0+100x60}
      - {series: 'genremilter_verdicts_total{instance="sick", verdict="ham", action="pass", genre="none"}', values: 0+900x60}
      - {series: 'genremilter_verdicts_total{instance="well", verdict="ham", action="pass", genre="none"}', values: 0+900x60}
    alert_rule_test:
      - {alertname: GenremilterManyRescues, eval_time: 3m}
      - alertname: GenremilterManyRescues
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Users rescue over 2% of flagged mail. Explain some, or raise lost_ham_cost.

  - name: GenremilterLearnerBehind
    interval: 1m
    input_series:
      - {series: 'genremilter_learner_lag_seconds{instance="sick"}', values: 0+60x60}
      - {series: 'genremilter_learner_lag_seconds{instance="well"}', values: 0x15 90000x5 0x40}
    alert_rule_test:
      - {alertname: GenremilterLearnerBehind, eval_time: 15m}
      - alertname: GenremilterLearnerBehind
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Evidence waits to be learned. See the daemon's log.

  - name: GenremilterLearnerFailing
    interval: 1m
    input_series:
      - {series: 'genremilter_learner_errors_total{instance="sick"}', values: 0+12x60}
      - {series: 'genremilter_learner_errors_total{instance="well"}', values: 0x4 1x60}
    alert_rule_test:
      - {alertname: GenremilterLearnerFailing, eval_time: 9m}
      - alertname: GenremilterLearnerFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: The learner cannot use the store or the model file. Run genremilter doctor.

  - name: GenremilterScansDropped
    interval: 1m
    input_series:
      - {series: 'genremilter_scans_dropped_total{instance="sick"}', values: 0+5x60}
      - {series: 'genremilter_scans_dropped_total{instance="well"}', values: 0x9 50x50}
    alert_rule_test:
      - {alertname: GenremilterScansDropped, eval_time: 19m}
      - alertname: GenremilterScansDropped
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Scans are not being stored, so their verdicts cannot be explained.

  - name: GenremilterSpoolBacklog
    interval: 1m
    input_series:
      - {series: 'genremilter_spool_backlog_events{instance="sick"}', values: 2000x60}
      - {series: 'genremilter_spool_backlog_events{instance="well"}', values: 2000x5 0x55}
    alert_rule_test:
      - {alertname: GenremilterSpoolBacklog, eval_time: 14m}
      - alertname: GenremilterSpoolBacklog
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: Folder events pile up in the spool. Run genremilter doctor.

  - name: GenremilterSpoolOverflow
    interval: 1m
    input_series:
      - {series: 'genremilter_spool_overflow_total{instance="sick"}', values: 0x4 7x60}
      - {series: 'genremilter_spool_overflow_total{instance="well"}', values: 0x60}
    alert_rule_test:
      - {alertname: GenremilterSpoolOverflow, eval_time: 4m}
      - alertname: GenremilterSpoolOverflow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: The spool was full, and folder events were lost.

  - name: GenremilterAccountsFailing
    interval: 1m
    input_series:
      - {series: 'genremilter_imap_accounts_failing{instance="sick"}', values: 1x60}
      - {series: 'genremilter_imap_accounts_failing{instance="well"}', values: 1x5 0x55}
    alert_rule_test:
      - {alertname: GenremilterAccountsFailing, eval_time: 14m}
      - alertname: GenremilterAccountsFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: IMAP accounts cannot be watched. genremilter doctor names them.

  - name: GenremilterDiskLow
    interval: 1m
    input_series:
      - {series: 'genremilter_disk_free_bytes{instance="sick"}', values: 400000000x60}
      - {series: 'genremilter_disk_free_bytes{instance="well"}', values: 600000000x60}
    alert_rule_test:
      - {alertname: GenremilterDiskLow, eval_time: 9m}
      - alertname: GenremilterDiskLow
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations:
              summary: The state's disk has under 500 MB free. Make room, or lower store_megabytes.
