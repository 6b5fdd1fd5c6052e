# shellcheck shell=sh disable=SC2164
# Copies the recording to this sidecar's log. The kubelet stops a native sidecar only after the
# driver has ended, so the last copy is complete.
trap 'over=1' TERM
cd /opt/spark/recording
umask 0
: >>log
exec 3<log
while [ -z "$over" ]; do
  cat <&3
  sleep 1 &
  [ -n "$over" ] || wait $!
done
cat <&3
echo
cat last 2>/dev/null
exit 0
