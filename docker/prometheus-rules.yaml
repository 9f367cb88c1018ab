# Alert rules for Quorate nodes that are scraped under the job name `quorate`. See docs/monitoring.md.
groups:
  - name: quorate
    rules:
      - alert: QuorateDown
        expr: up{job="quorate"} == 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: The node gives no metrics. Check that it runs, and that the token is valid.
          command: quorate doctor

      - alert: QuorateVolumeUnavailable
        expr: quorate_volume_available == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The disk that holds the content is not mounted.
          command: quorate doctor

      - alert: QuorateObstructed
        expr: quorate_obstructed_aus{cause!="journal"} > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} AUs cannot be read, written or repaired. The cause is {{ $labels.cause }}.'
          command: quorate status

      - alert: QuorateDiskBelowFloor
        expr: quorate_volume_free_bytes < quorate_volume_floor_bytes
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Free space is below minFreeMiB, so collection has stopped.
          command: quorate doctor

      - alert: QuorateDamageFound
        expr: increase(quorate_damaged_versions_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: Damage was found in the last hour. Even if it is repaired, the disk may be failing.
          command: quorate status

      - alert: QuorateDamageUnrepaired
        expr: quorate_aus{state="damaged"} > 0
        for: 1h
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} AUs have damage that is not yet repaired.'
          command: quorate status --state damaged

      - alert: QuorateAlarmOpen
        expr: quorate_alarms > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} alarms of the kind {{ $labels.kind }} are open.'
          command: quorate alarms --kind {{ $labels.kind }}

      # A new AU is not safe until its first polls, nor is one with new content until its next.
      - alert: QuorateNotSafe
        expr: sum without (state) (quorate_aus{state!="safe"}) > 0
        for: 3d
        labels: { severity: warning }
        annotations:
          summary: For three days some AU has been short of the policy. Now {{ $value }} are.
          command: quorate status

      - alert: QuorateVerificationExpiring
        expr: quorate_oldest_verification_age_seconds > 0.8 * quorate_verification_age_limit_seconds
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: A proof that an AU relies on is {{ $value | humanizeDuration }} old, and will soon expire.
          command: quorate status

      - alert: QuorateIncomplete
        expr: quorate_incomplete_aus > 0
        for: 3d
        labels: { severity: warning }
        annotations:
          summary: For three days some AU has had a failed or unfinished collection, or lacked what peers hold. Now {{ $value }} do.
          command: quorate au list --incomplete

      - alert: QuorateAlertsFailing
        expr: quorate_alert_destinations_failing > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The node cannot deliver its own alerts.
          command: quorate alert test
