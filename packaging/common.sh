# Shared by the scripts of the tarball, the .deb and the .rpm.

systemd_is_running() { [ -d /run/systemd/system ]; }

# The daemons' units, with each proxy that is enabled or running.
units() {
  echo salt-api.service
  echo salt-master.service
  echo salt-minion.service
  echo salt-syndic.service
  {
    find /etc/systemd/system -path '*.wants/salt-proxy@?*.service' 2>/dev/null | sed 's,.*/,,'
    ! systemd_is_running || systemctl list-units --plain --full --no-legend --state=active 'salt-proxy@*' | awk '{ print $1 }'
  } | sort -u
}

enabled_units() {
  for unit in $(units); do
    if systemctl --quiet is-enabled "$unit" 2>/dev/null; then printf '%s\n' "$unit"; fi
  done
}

reload_units() { ! systemd_is_running || systemctl daemon-reload; }

# Only links that lead nowhere: Salt, or a bootstrap, may have units of the same names.
forget_removed_units() {
  for unit in $(units); do
    for link in /etc/systemd/system/*.wants/"$unit"; do
      [ -e "$link" ] || rm -f "$link"
    done
  done
}

# The files in /etc/salt belong to no package, so no upgrade asks about them and no removal takes them.
add_missing_config() {
  mkdir -p /etc/salt
  for role in master minion; do
    [ -e /etc/salt/$role.d ] || [ -L /etc/salt/$role.d ] || mkdir -m 755 /etc/salt/$role.d
    [ -e /etc/salt/$role ] || [ -L /etc/salt/$role ] || install -m 644 "$1/$role" /etc/salt/$role
  done
}

