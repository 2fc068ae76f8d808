- id: brine-lint
  name: brine lint
  description: Finds the mistakes in a Salt state tree. It needs brine on PATH.
  entry: brine lint
  language: system
  pass_filenames: false
  always_run: true
