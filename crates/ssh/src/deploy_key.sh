# Adds the key in $line to this account's authorized_keys, unless $body is there already.
set -e
umask 077
mkdir -p ~/.ssh
file=~/.ssh/authorized_keys
: >>"$file"
if ! grep -qF -e "$body" "$file"; then
  [ -z "$(tail -c 1 "$file")" ] || echo >>"$file"
  printf '%s\n' "$line" >>"$file"
fi
