{#- Every path is under root_dir, which the demo sets to a folder of the minion's own. #}
motd:
  file.managed:
    - name: {{ (opts['root_dir'] ~ '/etc/motd') | json }}
    - contents_pillar: motd
    - makedirs: True
