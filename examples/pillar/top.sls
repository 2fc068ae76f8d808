base:
  'web*':
    - release
    - routine
    - watch_motd
  'switch*':
    - switch
