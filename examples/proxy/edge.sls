# How to reach a router. Its minion id is its host name.
proxy:
  proxytype: junos
  host: {{ grains['id'] | json }}
  username: automation
  ssh_private_key_file: /etc/salt/junos.key
