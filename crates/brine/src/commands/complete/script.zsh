#compdef COMMAND

local line name
local -a whole partial
for line in ${(f)"$(command brine complete -- "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"}; do
  name=${line%%$'\t'*}
  line=${name//:/\\:}${${line:${#name}}/$'\t'/:}
  if [[ $name == *[=.] ]]; then partial+=($line); else whole+=($line); fi
done
if (( $#whole + $#partial )); then
  _describe COMMAND whole -- partial -S ''
else
  compset -P '*='
  _files
fi
