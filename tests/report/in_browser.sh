#!/usr/bin/env bash
# Usage: in_browser.sh QKERN_COMPARE CHROMIUM
# Opens the page of run.json with in_browser.js added, which uses it as a reader would.
set -euo pipefail
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$1" "$here/run.json" --output "$work/page.html"
printf '<script>%s</script>' "$(<"$here/in_browser.js")" >>"$work/page.html"

# Chromium's sandbox does not start as root, which CI is. The page is our own, and no name resolves.
"$2" --headless --no-sandbox --disable-gpu --disable-background-networking \
  --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$work/profile" \
  --dump-dom "file://$work/page.html" >"$work/after.html" 2>"$work/log" || cat "$work/log"

grep -o '<title>[^<]*' "$work/after.html" | sed -n '1s/<title>//p' | tee "$work/verdict"
grep -qx 'passed' "$work/verdict"
