# The control proxy, whose process hosts a minion for each of these.
proxy:
  proxytype: deltaproxy
  ids:
    - edge1
