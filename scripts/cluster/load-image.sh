#!/bin/bash
# load-image.sh ARCHIVE: gives the node an image in the format of `docker save`.
source "$(dirname "$0")/common.sh"

inside ctr -n k8s.io images import - <"$1" >>"$STATE/log/images.log"
