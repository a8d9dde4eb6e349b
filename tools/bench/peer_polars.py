"""EXPRESSION OUTPUT: runs a lazy query in Polars, and prints the seconds that it took."""

import sys
import time

import polars as pl

query, output = sys.argv[1:]
start = time.perf_counter()
eval(query, {"pl": pl, "col": pl.col}).sink_ndjson(output, maintain_order=False)
print(time.perf_counter() - start)
