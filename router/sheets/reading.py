"""Opening a spreadsheet of either kind."""

from pathlib import Path

from router.core.errors import InputError
from router.core.files import PathLike
from router.sheets.csv_input import read_csv
from router.sheets.table import HEADER_WITHIN, HeaderTest, Table
from router.sheets.xlsx_input import read_xlsx

MAX_BYTES = 300_000_000


def read_table(
    path: PathLike, is_header: HeaderTest, wanted: str, encoding: str = "utf-8", errors: str = "strict"
) -> Table:
    """Read the rows below the header. `wanted` tells the user which columns it must have."""
    file = Path(path).expanduser()
    suffix = file.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".parquet"):
        raise InputError(f"Cannot read {suffix} files. Save {path} as .xlsx or CSV.")
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        is_workbook = suffix in (".xlsx", ".xlsm")
        table = read_xlsx(file, is_header) if is_workbook else read_csv(file, is_header, encoding, errors)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if table is None:
        raise InputError(f"{path} has no header in its first {HEADER_WITHIN} rows with {wanted}")
    if not table.rows:
        raise InputError(f"{path} has no rows below its header.")
    return table
