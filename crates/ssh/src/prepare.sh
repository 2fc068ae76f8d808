# Runs on the host, after pre_flight.sh and the function choose_binary from script.rs. It leaves the shell
# waiting for the command `work`. Nothing here may read standard input, except to receive the binary.
say() { printf '%s\n' "$mark $*"; }
fail() { say "failed $*"; exit 1; }
work() { say ready; "$binary" agentless "$folder/running_data" || exit; say ended >&2; }

clean_up() {
  [ -z "$draft" ] || rm -f "$draft"
  [ -z "$restores" ] || "$binary" agentless --restore "$folder/running_data" </dev/null >/dev/null 2>&1
  if [ -n "$wipes" ]; then
    rm -rf "$own"
    rmdir "${own%/*}" 2>/dev/null
  fi
}

# No other account may be able to put a program there.
is_private() {
  set -- $(ls -ldn "$folder")
  case $1 in d????-??-?*) [ "$3" = "$uid" ] ;; *) false ;; esac
}

# While the folder is empty, a visit that wipes may remove it, so this can take a second try.
claim_folder() {
  problem=unwritable
  [ -d "$folder" ] || (umask 077 && mkdir -p "$folder") || return
  is_private || { problem=shared; return 1; }
  [ -d "$own" ] || mkdir -m 700 "$own"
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
draft= restores=
machine=$(uname -sm)
choose_binary || fail architecture "$machine"
run_pre_flight "$@" || fail pre-flight $?
# Other jobs may be using the folder, so a visit that wipes works in one of its own inside it.
if [ -n "$wipes" ]; then own=$folder/$mark; else own=$folder/running_data; fi
claim_folder 2>/dev/null || claim_folder || fail "$problem" "$folder"
[ -z "$wipes" ] || folder=$own
binary=$folder/brine-$hash
trap clean_up EXIT
trap exit HUP PIPE TERM
is_whole "$binary" && [ -x "$binary" ] || receive_binary
