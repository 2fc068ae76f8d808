{% set home = grains.get('site_root', '') ~ '/srv/app' %}

release:
  file.managed:
    - name: {{ home }}/release
    - contents: {{ pillar['release'] | string | json }}
    - makedirs: True

# Put a real check here, such as a request to the service.
health check:
  file.missing:
    - name: {{ home }}/unhealthy
    - require:
      - file: release
