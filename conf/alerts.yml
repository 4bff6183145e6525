# Prometheus rules for genremilter. List this file under `rule_files`, and name the scrape job
# "genremilter". alerts.test.yml tests each rule: promtool test rules alerts.test.yml
groups:
  - name: genremilter
    rules:
      - alert: GenremilterDown
        expr: up{job="genremilter"} == 0 or absent(up{job="genremilter"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon does not answer, so mail is unfiltered or deferred.

      - alert: GenremilterNoWorkers
        expr: genremilter_workers == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is serving. See the daemon's log.

      - alert: GenremilterNextHopDown
        expr: increase(genremilter_next_hop_errors_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The proxy cannot reach its next hop, so mail is deferred.

      - alert: GenremilterStoreDown
        expr: genremilter_store_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The store does not answer, so nothing is learned. Run genremilter doctor.

      - alert: GenremilterUnscored
        expr: |
          sum without (reason) (rate(genremilter_unscored_total[15m]))
            / rate(genremilter_verdict_seconds_count[15m]) > 0.01
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of mail is delivered unscored. The log gives the cause.

      - alert: GenremilterSlow
        expr: histogram_quantile(0.95, rate(genremilter_verdict_seconds_bucket[15m])) > 0.25
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of verdicts take more than 250 ms. Check the host's load.

      - alert: GenremilterRestarting
        expr: increase(genremilter_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: Processes keep dying. See the daemon's log.

      - alert: GenremilterReloadFailed
        expr: increase(genremilter_reload_errors_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A reload kept the old settings. Mend the file before the next start.

      - alert: GenremilterNotReady
        expr: genremilter_ready == 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: Nothing has been flagged for a day. genremilter status says why.

      # One rescue at a quiet site is a large share, so it takes several.
      - alert: GenremilterManyRescues
        expr: |
          sum without (genre) (increase(genremilter_rescues_total[1d])) >= 5
            and
          sum without (genre) (increase(genremilter_rescues_total[1d]))
            / sum without (genre, verdict, action) (increase(genremilter_verdicts_total{action="tag"}[1d]))
            > 0.02
        labels: {severity: warning}
        annotations:
          summary: Users rescue over 2% of flagged mail. Explain some, or raise lost_ham_cost.

      - alert: GenremilterLearnerBehind
        expr: genremilter_learner_lag_seconds > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Evidence waits to be learned. See the daemon's log.

      - alert: GenremilterLearnerFailing
        expr: increase(genremilter_learner_errors_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The learner cannot use the store or the model file. Run genremilter doctor.

      - alert: GenremilterScansDropped
        expr: increase(genremilter_scans_dropped_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Scans are not being stored, so their verdicts cannot be explained.

      - alert: GenremilterSpoolBacklog
        expr: genremilter_spool_backlog_events > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Folder events pile up in the spool. Run genremilter doctor.

      - alert: GenremilterSpoolOverflow
        expr: increase(genremilter_spool_overflow_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The spool was full, and folder events were lost.

      - alert: GenremilterAccountsFailing
        expr: genremilter_imap_accounts_failing > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: IMAP accounts cannot be watched. genremilter doctor names them.

      - alert: GenremilterDiskLow
        expr: genremilter_disk_free_bytes < 500e6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The state's disk has under 500 MB free. Make room, or lower store_megabytes.
