# Catches what the beacon cannot see, such as an edit made while the minion was stopped.
schedule:
  keep the message of the day:
    function: state.apply
    args: [motd]
    kwargs: {queue: True}
    seconds: {{ grains.get('site_interval', 3600) }}
