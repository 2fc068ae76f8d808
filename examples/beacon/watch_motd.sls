beacons:
  inotify:
    - files:
        {{ grains.get('site_root', '') }}/etc/motd:
          mask: [modify, delete_self]
    # The repair is an edit too.
    - disable_during_state_run: True
