_brine_complete() {
  local line=${COMP_WORDS[*]:0:COMP_CWORD+1}
  [[ -z ${COMP_LINE-} ]] || line=${COMP_LINE:0:COMP_POINT}
  # Not compgen -W, which would expand each name.
  mapfile -t COMPREPLY < <(command brine complete --replacing="$2" -- "$line" 2>/dev/null)
  if [[ ${COMPREPLY[0]-} == *[=.] ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _brine_complete COMMAND
