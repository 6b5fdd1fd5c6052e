#!/bin/bash
# test.sh ARG...: `deno test` on the files among ARG, or else on all of tests/cluster.
files=(tests/cluster)
for argument; do
  [[ $argument != *tests/cluster* || $argument == -* ]] || files=()
done
exec deno test -A --no-check "${files[@]}" "$@"
