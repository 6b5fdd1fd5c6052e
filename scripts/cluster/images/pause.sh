#!/bin/bash
# pause.sh TAG ARCHIVE: the image that holds a pod's namespaces open.
source "$(dirname "$0")/common.sh"

add_busybox
pack '{"Entrypoint": ["/usr/bin/tini", "-s", "--", "/bin/sleep", "2147483647"]}'
