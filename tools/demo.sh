#!/bin/sh
# Streams bids through a DPDK port into examples/auction_bids.yaml, and shows what comes out.
#   demo.sh BUILD_DIR
set -eu

build=$(cd "${1:-build}" && pwd)
pipeline=$(cd "$(dirname "$0")/.." && pwd)/examples/auction_bids.yaml
folder=$(mktemp -d)
socket=/${folder##*/}
job=

clean_up() {
    # The dataplane ends when its control process does.
    [ -z "$job" ] || kill -KILL "$job" 2>/dev/null || true
    rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
cd "$folder"

heading() {
    printf '\n== %s\n' "$1"
}

fail() {
    cat job.log >&2
    echo "The demo failed: $1" >&2
    exit 1
}

# Thirty seconds of bids on three auctions. One is cut short, one has the wrong type, one is late.
awk 'BEGIN {
    for (i = 0; i < 300000; i++) {
        printf "{\"auction\":%d,\"price\":%d,\"ts\":17000000%05d}\n", 1 + i % 3, rand() * (i + 1), i / 10
        if (i == 50000) print "{\"auction\":1,\"pri"
        if (i == 150000) print "{\"auction\":2,\"price\":\"a lot\",\"ts\":1700000015000}"
        if (i == 250000) print "{\"auction\":3,\"price\":7,\"ts\":1700000001000}"
    }
}' >bids.jsonl

heading "Sending $(wc -l <bids.jsonl) datagrams over memif to examples/auction_bids.yaml"
# With a socket of its own, several demos can run at once.
sed "s|/tmp/bids.sock|$socket|" "$pipeline" >auction_bids.yaml
"$build/millrace" run auction_bids.yaml --state-dir state --dead-letter-dir dead >job.log 2>&1 &
job=$!
"$build/tools/loadgen" --patient --linger 0 "net_memif0,socket=$socket" bids.jsonl ||
    fail "the packets could not be sent"

# This drains the job, as Ctrl-C would. Status 3 is success, with dead letters.
kill -TERM "$job"
status=0
wait "$job" || status=$?
job=
[ "$status" = 3 ] || fail "millrace ended with status $status"

heading "What the job said"
cat job.log
heading "Results: a row for each auction and ten-second window"
cat out/top*
heading "Dead letters"
find dead -name '*.jsonl' -exec cat {} +
