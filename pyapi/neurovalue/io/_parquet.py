"""Parquet files, whose columns keep their types."""

from pathlib import Path

from neurovalue.errors import InputError, MissingExtra
from neurovalue.io import limits
from neurovalue.io.text import damage_refused
from neurovalue.tables import Sheet


def read_parquet(path: Path, data: bytes) -> Sheet:
    try:
        import pyarrow as pa
        from pyarrow import parquet
    except ImportError:
        raise MissingExtra("formats") from None
    with damage_refused(path, "Parquet"):
        about = parquet.read_metadata(pa.BufferReader(data))
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        columns = range(about.num_columns)
        longest = max((sum(g.column(i).num_values for g in groups) for i in columns), default=0)
        limits.check_shape(path, max(about.num_rows, longest), len(columns))
        limits.check_bytes(path, sum(group.total_byte_size for group in groups), len(data))
        if not columns:
            raise InputError(f"{path} is empty. It needs columns, and rows.")
        # As a dictionary, a text takes its room once, however many rows repeat it.
        fields = [about.schema.column(i) for i in columns]
        texts = [field.path for field in fields if field.physical_type == "BYTE_ARRAY"]
        file = parquet.ParquetFile(
            pa.BufferReader(data), read_dictionary=texts, page_checksum_verification=True
        )
        frame = file.read(use_threads=False).to_pandas(
            use_threads=False, integer_object_nulls=True, split_blocks=True, self_destruct=True
        )
    return Sheet(Sheet.of(frame).frame, str(path))
