"""Runs a pipeline on Apache Beam's Python SDK, in this process, with no Java and no downloads."""

import base64
import json
import pickle
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.typehints.row_type import RowTypeConstraint
from apache_beam.typehints.schemas import named_fields_from_element_type
from apache_beam.utils.timestamp import Timestamp
from apache_beam.yaml import yaml_join, yaml_provider, yaml_transform


def plain(value):
    """A value as Millrace would write it in JSON."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Timestamp):
        return value.micros / 1e6
    if hasattr(value, "tolist"):  # NumPy's, from pandas
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(item) for item in value]
    return value


@beam.ptransform_fn
def write_to_json(rows, path, num_shards=None):
    """Stands in for WriteToJson, which goes through pandas and would change the rows' types."""

    # Asking for the window makes Beam call this for each one that the row is in.
    def append(row, window=beam.DoFn.WindowParam):
        with file.open("a") as out:
            print(json.dumps(plain(row)), file=out)

    file = Path(f"{path}-00000-of-00001").resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    return rows | beam.Map(append)


def select(query, columns, rows):
    """Gives the result's names and rows. `rows` are pairs of a table's name and its values."""
    database = sqlite3.connect(":memory:")
    for table, names in columns.items():
        database.execute(f"CREATE TABLE {table} ({', '.join(f'`{name}`' for name in names)})")
    for table, values in rows:
        native = (int, float, str, type(None))
        stored = [v if type(v) in native else pickle.dumps(plain(v)) for v in values]
        database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(stored))})", stored)
    result = database.execute(query)
    names = []
    for name, *_ in result.description:
        # Calcite numbers a name that is taken.
        candidates = [name, *(f"{name}{n}" for n in range(len(names)))]
        names.append(next(each for each in candidates if each not in names))
    return names, [[pickle.loads(v) if type(v) is bytes else v for v in row] for row in result]


@beam.ptransform_fn
def sql(tables, query):
    """Stands in for Beam's SQL, which is in Java: SQLite runs the query on each window."""
    columns = {
        table: [name for name, _ in named_fields_from_element_type(rows.element_type)]
        for table, rows in tables.items()
    }
    names, _ = select(query, columns, [])

    def tag(row, table):
        return 0, (table, [getattr(row, name) for name in columns[table]])

    def run(window):
        for values in select(query, columns, window[1])[1]:
            yield beam.Row(**dict(zip(names, values, strict=True)))

    tagged = [rows | table >> beam.Map(tag, table) for table, rows in tables.items()]
    row_type = RowTypeConstraint.from_fields([(name, Any) for name in names])
    windows = tagged | beam.Flatten() | beam.GroupByKey()
    return windows | beam.FlatMap(run).with_output_types(row_type)


def is_in_process(provider):
    while provider.underlying_provider() is not provider:
        provider = provider.underlying_provider()
    return isinstance(provider, yaml_provider.InlineProvider)


PROVIDERS = {
    name: kept
    for name, providers in yaml_provider.standard_providers().items()
    if (kept := list(filter(is_in_process, providers)))
} | {"WriteToJson": [yaml_provider.InlineProvider({"WriteToJson": write_to_json})]}

INSTEAD_OF_JAVA = {
    "Join": [
        yaml_provider.SqlBackedProvider(
            {"Join": yaml_join._SqlJoinTransform}, yaml_provider.InlineProvider({"Sql": sql})
        )
    ]
}


def beam_pipeline(text, needs_java):
    """Ready to run. Raises whatever Beam does. Paths are relative to the working folder."""
    providers = PROVIDERS | (INSTEAD_OF_JAVA if needs_java else {})
    # The default runner would download Prism.
    pipeline = beam.Pipeline(FnApiRunner(), PipelineOptions([], pickle_library="cloudpickle"))
    with mock.patch.object(yaml_provider, "standard_providers", lambda: providers):
        yaml_transform.expand_pipeline(pipeline, text)
    return pipeline
