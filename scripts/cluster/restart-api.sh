#!/bin/bash
# Kills the API server, starts it again and waits until it is ready. Pods keep running.
source "$(dirname "$0")/common.sh"
source "$HERE/stages/control-plane.sh"

pid=$(<"$STATE/run/apiserver.pid")
inside kill -KILL "$pid"
wait_for 30 apiserver inside test ! -e "/proc/$pid"
start_api_server
