"""QUERY INPUT OUTPUT: runs a query in DuckDB, and prints the seconds that it took."""

import sys
import time

import duckdb

COLUMNS = """{auction: 'BIGINT', bidder: 'BIGINT', price: 'BIGINT', channel: 'VARCHAR',
              url: 'VARCHAR', ts: 'BIGINT', extra: 'VARCHAR'}"""
BIDS = f"read_json($input, format = 'newline_delimited', columns = {COLUMNS})"
QUERIES = {
    "filter": f"SELECT * FROM {BIDS} WHERE price > 25000000",
    "project": f"SELECT auction, bidder, price * 0.908::DOUBLE AS euros, channel, ts FROM {BIDS}",
    "group": f"""SELECT auction, count(*) AS bids, max(price) AS top FROM {BIDS}
                 GROUP BY auction, ts // 10000""",
}

query, source, output = sys.argv[1:]
start = time.perf_counter()
connection = duckdb.connect(config={"preserve_insertion_order": False})
connection.execute(
    f"COPY ({QUERIES[query]}) TO $output (FORMAT json)", {"input": source, "output": output}
)
print(time.perf_counter() - start)
