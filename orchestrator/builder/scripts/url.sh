#!/bin/sh
# Downloads $URL to $OUT/$SHA256.
need curl curl
curl --silent --show-error --fail --location --globoff --proto =http,https,file \
    --connect-timeout 30 --speed-limit 1 --speed-time 60 --retry 2 \
    --output "$OUT/partial" --url "$URL"
mv "$OUT/partial" "$OUT/$SHA256"
