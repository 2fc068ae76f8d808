usage() {
  cat >&2 <<END
usage: install [--prefix FOLDER] [--remove]

Installs, upgrades or removes Brine. Only in the default prefix, /usr/local, does it also touch services, and add
what is missing of /etc/salt. A copy of this script stays in share/brine there.
END
  exit 2
}

fail() { echo "install: $*" >&2; exit 1; }

is_system_wide() { [ "$prefix" = /usr/local ]; }

runs_brine() {
  pid=$(systemctl show --property=MainPID "$1" | sed 's/.*=//')
  case $(readlink "/proc/$pid/exe" || true) in "$(readlink -f "$prefix/bin")"/brine*) ;; *) false ;; esac
}

# A unit of the same name may still be running Salt, and is then none of this script's business.
running_units() {
  is_system_wide && systemd_is_running || return 0
  for unit in $(units); do
    if runs_brine "$unit"; then printf '%s\n' "$unit"; fi
  done
}

# In one step, so that a running command keeps its file.
place() {
  from=$here/files/$1 to=$prefix/$1
  mkdir -p "${to%/*}"
  rm -f "$to.new"
  if [ -L "$from" ]; then
    ln -s "$prefix/bin/brine" "$to.new"
  else
    case $1 in
      bin/*) install -m 755 "$from" "$to.new" ;;
      *.service) program=$prefix/bin/ awk '{ sub("=/usr/bin/", "=" ENVIRON["program"]) } 1' "$from" >"$to.new" ;;
      *) install -m 644 "$from" "$to.new" ;;
    esac
  fi
  mv -f "$to.new" "$to"
}

add() {
  [ -d "$here/files" ] || fail "run the copy of this script that is in the unpacked tarball"
  "$here/files/bin/brine" --version >/dev/null || fail "this machine cannot run this build"
  files=$(cd "$here/files" && find . ! -type d | cut -c3- | sort)
  for file in $files; do
    [ -L "$here/files/$file" ] && [ -e "$prefix/$file" ] || continue
    [ "$prefix/$file" -ef "$prefix/bin/brine" ] || fail "$prefix/$file is not Brine's; remove it, or choose another --prefix"
  done
  mkdir -p "$prefix/share/brine" && touch "$list" || fail "cannot write to $prefix; be root, or choose another --prefix"
  running=$(running_units) outdated=$(echo "$files" | grep -vxFf - "$list" || true)
  # Listed first, so that an installation which is cut short can be removed.
  printf '%s\n' $files $outdated >"$list"
  for file in $files; do place "$file"; done
  for file in $outdated; do rm -f "$prefix/$file"; done
  echo "$files" >"$list"
  install -m 755 "$0" "$prefix/share/brine/install"
  if is_system_wide; then
    add_missing_config "$prefix/share/brine"
    reload_units
    [ -z "$running" ] || systemctl restart $running
  fi
  echo "Installed $("$prefix/bin/brine" --version) in $prefix"
}

remove() {
  [ -f "$list" ] || fail "this script installed nothing in $prefix"
  running=$(running_units) enabled=$(! is_system_wide || enabled_units)
  [ -z "$running" ] || systemctl stop $running
  while read -r file; do rm -f "$prefix/$file"; done <"$list"
  rm -r "$prefix/share/brine"
  if is_system_wide; then
    forget_removed_units
    reload_units
    # It works for those that Salt's packages have a unit for.
    for unit in $enabled; do systemctl --quiet enable "$unit" 2>/dev/null || true; done
  fi
  echo "Removed Brine from $prefix; settings, keys, caches and logs stay"
}

umask 022
here=$(cd "$(dirname "$0")" && pwd) action=add
case $here in */share/brine) prefix=${here%/share/brine} ;; *) prefix=/usr/local ;; esac
while [ $# != 0 ]; do
  case $1 in
    --prefix) [ -n "${2:-}" ] || usage; prefix=${2%/}; shift ;;
    --prefix=?*) prefix=${1#*=}; prefix=${prefix%/} ;;
    --remove) action=remove ;;
    *) usage ;;
  esac
  shift
done
case $prefix in /* | '') ;; *) prefix=$PWD/$prefix ;; esac
list=$prefix/share/brine/files
$action
