id: boss
auto_accept: True
engines:
  - webhook: {address: 127.0.0.1, port: PORT}
  - ticker:
      engine_module: script
      cmd: cat ROOT/master.lines
      onchange: True
