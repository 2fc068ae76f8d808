# What a Salt proxy minion of this name manages.
proxy:
  proxytype: dummy
