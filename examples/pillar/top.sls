base:
  'web*':
    - release
    - routine
    - watch_motd
  'switch*':
    - switch
  'routers':
    - routers
  'edge*':
    - edge
