module_dirs: [ROOT/extra]
engines:
  - webhook: {address: 127.0.0.1, port: PORT}
  - script: {cmd: cat ROOT/new.lines, output: yaml, onchange: True}
beacons:
  inotify:
    - files:
        ROOT/watched/file: {mask: [modify, delete_self]}
        ROOT/watched/tree:
          mask: [create, close_write, delete, moved_to]
          recurse: True
          auto_add: True
          exclude:
            - ROOT/watched/tree/cache
            - ROOT/watched/tree/*.tmp
            - '\.sw[a-z]$': {regex: True}
  log:
    - file: ROOT/watched/app.log
    - tags:
        failure: {regex: '.*FAIL'}
  service:
    - services:
        steady: {}
        flapping: {onchangeonly: True, emitatstartup: False, uncleanshutdown: ROOT/watched/app.log}
  pkg:
    - pkgs: [tool]
  diskusage:
    - /: 0%
  memusage:
    - percent: 0%
  swapusage:
    - percent: 0
  plenty:
    - beacon_module: memusage
    - percent: 101
  dormant:
    - beacon_module: memusage
    - percent: 0
    - enabled: False
  load:
    - averages: {1m: [9000, 9001], 5m: [0, 9001], 15m: [0, 9001]}
  ps:
    - processes: {no-such-process: stopped, nor-this: running, nor-that: watched}
  status:
    - interval: 1
    - loadavg: [1-min]
    - nproc: all
    - uptime: [no-such-item]
  network_info:
    - interfaces:
        lo: {type: greater, errin: -1}
        absent0: {errin: 0}
  counter:
    - run_once: False
    - colour: blue
  broken: []
