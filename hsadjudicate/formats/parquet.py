"""Reads and writes Parquet, a batch of rows at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from hsadjudicate.errors import HsadjudicateError
from hsadjudicate.formats import limits
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.table import Row, Table, cell_text

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ModuleNotFoundError as error:
    raise HsadjudicateError(
        "Parquet needs pyarrow, which is not installed, and has no wheel for Windows on ARM. "
        "Use another format, such as CSV."
    ) from error

_CELLS_PER_GROUP = 400_000
_DAMAGE = (pa.ArrowException, OSError, ValueError, OverflowError)
_UNREADABLE = "it is not a readable Parquet file ({}). Save it again."


def read_parquet(file: InputFile, stream: IO[bytes]) -> Table:
    file.unit = "row"
    with file.refusing(_DAMAGE, _UNREADABLE):
        metadata = pq.read_metadata(stream)
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        file.check_unpacked(sum(map(_least_size, groups)))
        parquet = pq.ParquetFile(
            stream,
            metadata=metadata,
            read_dictionary=_listed_texts(metadata.schema, groups),
            buffer_size=limits.MEGABYTE,
            pre_buffer=False,
        )
        names = parquet.schema_arrow.names

    def batches() -> Iterator[pa.RecordBatch]:
        fixed_width = sum(max(column.length or 0, 0) for column in metadata.schema)
        file.check_unpacked(fixed_width)
        for number, group in enumerate(groups):
            # An encoding can repeat a value in every row, but no value is larger than its group.
            widest_row = max(group.total_byte_size + fixed_width, 1)
            size = min(max(file.plausible_size // widest_row, 1), 256)
            yield from parquet.iter_batches(size, row_groups=[number], use_threads=False)

    def rows() -> Iterator[Row]:
        with file.refusing(_DAMAGE, _UNREADABLE):
            for batch in batches():
                file.fraction_read = file.rows / max(metadata.num_rows, 1)
                file.check_unpacked(sum(map(_decoded_size, batch.columns)))
                for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    file.rows += 1
                    yield file.rows, _cells(file, names, values)

    return Table(file, names, rows(), "parquet")


def _least_size(group: Any) -> int:
    values = sum(group.column(number).num_values for number in range(group.num_columns))
    return int(max(group.total_byte_size, values + limits.ROW_BYTES * group.num_rows))


def _listed_texts(schema: Any, groups: Sequence[Any]) -> list[int]:
    """The columns of text inside lists, where one row can repeat a long value any number of times.

    They are read as dictionaries, to be measured first. Arrow cannot do so for a delta encoding.
    """
    return [
        number
        for number, column in enumerate(schema)
        if column.max_repetition_level
        and column.physical_type == "BYTE_ARRAY"
        and not any("DELTA" in name for group in groups for name in group.column(number).encodings)
    ]


def _decoded_size(array: Any) -> int:
    """About how many bytes an array's values take once no two of them are shared."""
    if isinstance(array, pa.DictionaryArray):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_decoded_size, array.flatten()))
    return _decoded_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _cells(file: InputFile, names: Sequence[str], values: Sequence[object]) -> list[str]:
    cells: list[str] = []
    try:
        cells.extend(map(cell_text, values))
    except UnicodeDecodeError as error:
        message = f"{quoted(names[len(cells)])} holds bytes that are not UTF-8 text."
        raise file.error(file.rows, f"{message} Convert that column, or remove it.") from error
    file.count_unpacked(cells)
    return cells


def write_parquet(
    path: Path, columns: Mapping[str, type], rows: Iterable[Sequence[object]]
) -> None:
    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    types[list] = pa.list_(pa.string())
    schema = pa.schema([(name, types[kind]) for name, kind in columns.items()])
    remaining = iter(rows)
    with path.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
        while batch := list(islice(remaining, _CELLS_PER_GROUP // len(columns) + 1)):
            writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))


def join_parquet(parts: Sequence[Path], path: Path) -> None:
    """Write the rows of files that have the same columns into one."""
    with parts[0].open("rb") as first:
        schema = pq.read_schema(first)
    with path.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
        for part in parts:
            with part.open("rb") as source:
                for batch in pq.ParquetFile(source).iter_batches():
                    writer.write_batch(batch)
