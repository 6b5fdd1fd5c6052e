# shellcheck shell=sh
# Unpacks the shipped files, in an init container. It uses only the tools that Spark itself needs to
# unpack a .tgz.
set -e
cd /opt/spark/job-archives
for key in *; do
  name=${key#*.}
  target=/opt/spark/job-files/${name%.*}
  case $key in
    folder.*)
      mkdir -p "$target"
      tar -xzf "$key" -C "$target"
      ;;
    file.*) gzip -dc <"$key" >"$target" ;;
    *) cat "$key" >"/opt/spark/job-files/$key" ;;
  esac
done
