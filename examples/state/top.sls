base:
  'web*':
    - motd
    - app
  'os_family:junos':
    - match: grain
    - baseline
