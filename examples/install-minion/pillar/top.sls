base:
  '*':
    - minion
