# salt-run state.orchestrate deploy pillar='{release: "2.0"}'
{% set release = pillar['release'] | string | json %}

# One minion at a time, and no more after a failure.
roll out:
  salt.state:
    - tgt: 'web*'
    - sls: app
    - pillar:
        release: {{ release }}
    - queue: True
    - batch: 1
    - failhard: True

announce:
  salt.runner:
    - name: event.send
    - tag: site/deployed
    - data:
        release: {{ release }}
    - require:
      - salt: roll out
