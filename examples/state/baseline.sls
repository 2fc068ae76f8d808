salt://baseline.set:
  junos.install_config:
    - comment: Restored the baseline
    - template_vars:
        name: {{ grains['id'] | json }}
