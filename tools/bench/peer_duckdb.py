"""SELECT OUTPUT: runs a query in DuckDB, and prints the seconds that it took."""

import sys
import time

import duckdb

query, output = sys.argv[1:]
start = time.perf_counter()
connection = duckdb.connect(config={"preserve_insertion_order": False})
connection.execute(f"COPY ({query}) TO $output (FORMAT json)", {"output": output})
print(time.perf_counter() - start)
