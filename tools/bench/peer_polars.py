"""QUERY INPUT OUTPUT: runs a query in Polars, and prints the seconds that it took."""

import sys
import time

import polars as pl

query, source, output = sys.argv[1:]
start = time.perf_counter()
integers = ("auction", "bidder", "price", "ts")
names = ("auction", "bidder", "price", "channel", "url", "ts", "extra")
bids = pl.scan_ndjson(source, schema={n: pl.Int64 if n in integers else pl.String for n in names})
price = pl.col("price")
queries = {
    "filter": bids.filter(price > 25_000_000),
    "project": bids.select("auction", "bidder", (price * 0.908).alias("euros"), "channel", "ts"),
    "group": bids.group_by("auction", pl.col("ts") // 10_000)
    .agg(bids=pl.len(), top=price.max())
    .drop("ts"),
}
queries[query].sink_ndjson(output, maintain_order=False)
print(time.perf_counter() - start)
