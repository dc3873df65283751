# The chart replaces SCOPE with the labels of this release's metrics.
groups:
  - name: fitout
    rules:
      - alert: FitoutNoLeader
        expr: absent(leader_election_master_status{SCOPE} == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No fitout manager is acting
          description: New clusters get no add-ons; what runs keeps running. Read the manager's log.
      - alert: FitoutAddonFailed
        expr: sum by (addon, state) (fitout_addons{SCOPE,state=~"Failed|Blocked"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An add-on needs a person
          description: '{{ $labels.addon }} is {{ $labels.state }} on {{ $value }} clusters. "fitout status" names them and the next step.'
      - alert: FitoutAddonUnknown
        expr: sum by (addon) (fitout_addons{SCOPE,state="Unknown"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: An add-on's health cannot be read
          description: '{{ $labels.addon }} is Unknown on {{ $value }} clusters. Check their API servers and Fleet agents.'
      - alert: FitoutAddonWaiting
        expr: >-
          sum by (addon) (fitout_addons{SCOPE,state=~"Waiting|Removing"})
          > (sum by (addon) (fitout_rollout_queued{SCOPE} and on (set, addon) fitout_rollout_phase{SCOPE,phase="Waiting"})
          or 0 * sum by (addon) (fitout_addons{SCOPE}))
        for: 2h
        labels: {severity: info}
        annotations:
          summary: An add-on has been waiting for two hours
          description: '{{ $labels.addon }} is waiting on {{ $value }} clusters. "fitout status" says for what.'
      - alert: FitoutAddonDrifted
        expr: sum by (addon) (fitout_addons_drifted{SCOPE}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: An add-on differs from what was delivered
          description: '{{ $labels.addon }} has drifted on {{ $value }} clusters. Their ClusterAddons name the objects.'
      - alert: FitoutRolloutStopped
        expr: max by (set, addon, phase) (fitout_rollout_phase{SCOPE,phase=~"Halted|RolledBack"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A rollout stopped on a failure
          description: 'The rollout of {{ $labels.addon }} in AddonSet {{ $labels.set }} is {{ $labels.phase }}. Correct the entry or resume it.'
      - alert: FitoutEntryInvalid
        expr: max by (set, addon) (fitout_entry_invalid{SCOPE}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An AddonSet has a mistake that holds an entry
          description: 'AddonSet {{ $labels.set }} cannot roll out {{ $labels.addon }}. Its status has the cause; clusters keep what they run.'
