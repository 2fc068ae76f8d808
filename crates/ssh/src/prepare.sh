# Runs on the host, after the variables that script.rs sets and its function choose_binary. It leaves the shell
# waiting for the command `work`. Nothing here may read standard input, except to receive the binary.
say() { printf '%s\n' "$mark $*"; }
fail() { say "failed $*"; exit 1; }
work() { say ready; "$binary" agentless "$folder/running_data" || exit; say ended >&2; }

clean_up() {
  [ -z "$draft" ] || rm -f "$draft"
  if [ -n "$wipes" ]; then
    rm -rf "$binary" "$folder/running_data/$id"
    rmdir "$folder/running_data" "$folder" 2>/dev/null
  fi
}

run_pre_flight() {
  script=$HOME/.$mark
  (umask 077 && printf '%s' "$pre_flight" >"$script") && chmod 700 "$script" && "$script" "$@" </dev/null >&2
  status=$?
  rm -f "$script"
  [ $status = 0 ] || fail pre-flight $status
}

# No other account may be able to put a program there.
is_private() {
  set -- $(ls -ldn "$folder")
  case $1 in d????-??-?*) [ "$3" = "$uid" ] ;; *) false ;; esac
}

is_whole() {
  set -- $(ls -ldn "$1" 2>/dev/null)
  case $1 in -rwx------*) [ "$3" = "$uid" ] && [ "$5" = "$size" ] ;; *) false ;; esac
}

# Each connection fills a file of its own, and only a whole binary that runs gets the lasting name.
receive_binary() {
  draft=$folder/$mark.part
  true >"$draft" && chmod 700 "$draft" || fail unwritable "$folder"
  [ -x "$draft" ] || fail noexec "$folder"
  say wants "$machine"
  head -c "$size" >"$draft" && is_whole "$draft" || fail incomplete "$folder"
  if command -v sha256sum >/dev/null; then
    [ "$(sha256sum <"$draft")" = "$hash  -" ] || fail incomplete "$folder"
  fi
  "$draft" --version </dev/null >/dev/null || fail unrunnable "$folder"
  mv -f "$draft" "$binary" || fail unwritable "$folder"
  draft=
  # Builds that were sent over a month ago; one that is still wanted is sent again.
  find "$folder"/brine-* -prune -type f -mtime +30 -exec rm -f {} + 2>/dev/null
}

say started
uid=$(id -u) draft=
machine=$(uname -sm)
choose_binary || fail architecture "$machine"
case ${folder:=/var/tmp/.brine_$uid} in /*) ;; *) folder=$PWD/$folder ;; esac
binary=$folder/brine-$hash
if [ -n "$pre_flight" ] && { [ -n "$forces_pre_flight" ] || [ ! -d "$folder" ]; }; then
  run_pre_flight "$@"
fi
[ -d "$folder" ] || (umask 077 && mkdir -p "$folder") || fail unwritable "$folder"
is_private || fail shared "$folder"
trap clean_up EXIT
trap exit HUP PIPE TERM
is_whole "$binary" && [ -x "$binary" ] || receive_binary
