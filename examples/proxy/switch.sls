# What the proxy minion of this name manages.
proxy:
  proxytype: dummy
