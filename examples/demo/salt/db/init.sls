db-password:
  file.managed:
    - name: {{ (opts['root_dir'] ~ '/etc/db/password') | json }}
    - contents_pillar: database:password
    - mode: '0600'
    - show_changes: False
    - makedirs: True
