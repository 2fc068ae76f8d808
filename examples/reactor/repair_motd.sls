# The master renders this for each event, with its `tag` and `data`.
repair the message of the day:
  local.state.apply:
    - tgt: {{ [data['id']] | json }}
    - tgt_type: list
    - args:
      - mods: motd
      - queue: True
