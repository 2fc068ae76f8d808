motd: This machine is managed by Brine.
