# Alert rules for Prometheus. They expect the scrape job to be called "countersign". The thresholds are a start.
groups:
  - name: countersign
    rules:
      - alert: CountersignIsDown
        expr: absent(countersign_schedulers{job="countersign"})
        for: 2m
        annotations:
          summary: Countersign's metrics can't be read. Check the web server, the database and the token.
      - alert: CountersignLacksAProcess
        expr: countersign_workers == 0 or countersign_schedulers == 0
        for: 2m
        annotations:
          summary: A queue has no worker, or no scheduler is running. Run "countersign doctor".
      - alert: CountersignRunsAreBehind
        expr: countersign_queue_age_seconds{queue="runs"} > 300
        for: 5m
        annotations:
          summary: Runs have waited more than five minutes for a worker.
      - alert: CountersignSendingIsBehind
        expr: countersign_queue_age_seconds{queue="sending"} > 3600 and on (instance) countersign_sending_paused == 0
        for: 5m
        annotations:
          summary: An approved action has waited more than an hour to be sent.
      - alert: CountersignOutcomeIsUnknown
        expr: countersign_unknown_outcomes > 0
        for: 15m
        annotations:
          summary: An action may or may not have been sent. A reviewer must settle it in the inbox.
      - alert: CountersignApprovalIsWaiting
        expr: countersign_oldest_waiting_approval_seconds > 86400
        annotations:
          summary: An action has waited more than a day for approval.
      # Webhooks are left out, since any stranger can make the last call to one a failure.
      - alert: CountersignMailboxIsFailing
        expr: countersign_trigger_failing{kind="mailbox"} == 1 and countersign_trigger_paused == 0
        for: 15m
        annotations:
          summary: The mailbox at /triggers/{{ $labels.id }}/ can't be read.
      - alert: CountersignCostIsHigh
        expr: countersign_model_cost_last_day_dollars > 50
        annotations:
          summary: The last day's runs cost more than $50.
