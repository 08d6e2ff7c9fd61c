"""Excel and OpenDocument workbooks."""

import io
import zipfile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from foldwise.spec.datasets import ReadOptions
from foldwise.spec.errors import InputError
from foldwise.tables.grid import read_grid
from foldwise.tables.table import Table, check_size

_PACKED_BYTES_PER_CELL = 64  # generous for the XML around one number


def read_workbook(data: bytes, options: ReadOptions, max_cells: int) -> dict[str, Table | InputError]:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(unpacked // _PACKED_BYTES_PER_CELL - 2**14, 1, max_cells)
    sheets: dict[str, Table | InputError] = {}
    workbook, cells = CalamineWorkbook.from_filelike(io.BytesIO(data)), 0
    for name in [each.name for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = sheet.end or (0, 0)
        cells += (last_row + 1) * (last_column + 1)
        check_size(cells, 1, max_cells)
        # Without its error cells, a sheet would show "#DIV/0!" as a blank.
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        grid = [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]
        try:
            sheets[name] = read_grid(name, grid, options)
        except InputError as error:
            sheets[name] = error
    return sheets
