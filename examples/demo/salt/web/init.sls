{%- set folder = opts['root_dir'] ~ '/etc/web' %}

web-config:
  file.managed:
    - name: {{ (folder ~ '/site.conf') | json }}
    - source: salt://web/site.conf.jinja
    - template: jinja
    - makedirs: True

web-reload:
  cmd.run:
    - name: echo reloaded
    - onchanges:
      - file: web-config
