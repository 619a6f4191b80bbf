#!/bin/sh
# Stands first on PATH as `node` where a project's script sets NODE_OPTIONS, which drops the probes. It puts them back.
shims=${0%/*}
options=$(cat "$shims/../options.txt")
case $NODE_OPTIONS in
  *"$options"*) ;;
  *) export NODE_OPTIONS="$NODE_OPTIONS $options" ;;
esac
IFS=:
for folder in $PATH; do
  if [ "$folder" != "$shims" ] && [ -f "$folder/node" ] && [ -x "$folder/node" ]; then
    exec "$folder/node" "$@"
  fi
done
echo "node: not found" >&2
exit 127
