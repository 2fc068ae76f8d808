# The minion's settings. `salt-key -f master.pub` gives the fingerprint.
minion:
  master: salt.example.org
  master_finger: REPLACE-ME
