# Only the minions that pillar/top.sls names ever see this.
database:
  password: an-example-password
