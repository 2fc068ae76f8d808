message of the day:
  file.managed:
    - name: {{ grains.get('site_root', '') }}/etc/motd
    - contents: This is {{ grains['id'] }}. Changes made by hand are undone.
    - makedirs: True
