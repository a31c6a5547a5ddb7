"""Parquet files, whose columns keep their types."""

from pathlib import Path

import numpy as np

from neurovalue._errors import InputError, MissingExtra
from neurovalue.io import _limits as limits
from neurovalue.io._text import damage_refused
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
        rows = max(about.num_rows, sum(group.num_rows for group in groups))
        limits.check_shape(path, rows, about.num_columns)
        limits.check_bytes(path, sum(group.total_byte_size for group in groups), len(data))
        fields = list(about.schema.to_arrow_schema())
        nested = [field.name for field in fields if field.type.num_fields]
        if len(nested) == len(fields):
            raise InputError(f"{path} has no column with one number or text in each row.")
        # As a dictionary, a text takes its room once, however many rows repeat it.
        stored = [about.schema.column(i) for i in range(about.num_columns)]
        texts = [column.path for column in stored if column.physical_type == "BYTE_ARRAY"]
        file = parquet.ParquetFile(
            pa.BufferReader(data), read_dictionary=texts, page_checksum_verification=True
        )
        plain = [field.name for field in fields if field.name not in nested] if nested else None
        frame = file.read(plain, use_threads=False).to_pandas(
            use_threads=False, integer_object_nulls=True, split_blocks=True, self_destruct=True
        )
    for name in nested:  # lists can be of any size, and no role can use them, so they are not read
        frame[name] = np.fromiter([[]] * len(frame), object)
    return Sheet(Sheet.of(frame).frame, str(path))
