#!/bin/bash
# test.sh ARG...: `deno test` on the files among ARG, one at a time, or else on all of tests/cluster.
deno_test=(deno test -A --no-check)
for argument; do
  [[ $argument != *tests/cluster* || $argument == -* ]] || exec "${deno_test[@]}" "$@"
done

status=0
# Three files at once keep two cores busy while one of them waits for a schedule or a back-off.
DENO_JOBS=${DENO_JOBS:-3} "${deno_test[@]}" --parallel --ignore=tests/cluster/exclusive \
  tests/cluster "$@" || status=1
# These tests add nodes or restart the API server, which would disturb any other test.
"${deno_test[@]}" tests/cluster/exclusive "$@" || status=1
exit $status
