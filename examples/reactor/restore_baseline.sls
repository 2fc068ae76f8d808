# The state commits only if something differs, so the syslog line of its own commit ends the matter.
restore the baseline:
  local.state.apply:
    - tgt: {{ [data['data']['hostname']] | json }}
    - tgt_type: list
    - args:
      - mods: baseline
