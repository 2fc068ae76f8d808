base:
  'web*':
    - motd
    - app
