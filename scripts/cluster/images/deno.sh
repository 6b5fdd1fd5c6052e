#!/bin/bash
# deno.sh TAG ARCHIVE DENO BUNDLE_FOLDER: only Deno, its C libraries and the bundle, in /app.
source "$(dirname "$0")/common.sh"

cp -L "$3" "$ROOT/usr/bin/deno"
add_libraries_of "$3"
cp -r "$4" "$ROOT/app"
chmod -R a+rX "$ROOT/app"
pack '{"User": "65532"}'
