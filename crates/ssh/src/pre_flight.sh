# Runs on the host, after the variables that script.rs sets: in raw mode alone, and otherwise before prepare.sh.
uid=$(id -u)
case ${folder:=/var/tmp/.brine_$uid} in
  /*) ;;
  '~' | '~/'*) folder=$HOME${folder#?} ;;
  *) folder=$PWD/$folder ;;
esac

# Runs the roster's script if that is due, and gives its status.
run_pre_flight() {
  [ -n "$pre_flight" ] && { [ -n "$forces_pre_flight" ] || [ ! -d "$folder" ]; } || return 0
  place=$HOME/.$mark.flight
  mkdir -m 700 "$place" 2>/dev/null || { place=/var/tmp/.$mark.flight && mkdir -m 700 "$place"; } || return
  printf '%s' "$pre_flight" >"$place/script" && chmod 700 "$place/script" && "$place/script" "$@" </dev/null >&2
  status=$?
  rm -rf "$place"
  return $status
}
