"""Named values on images, such as patient, diagnosis and skin type. They are patient data."""

from dermotrace.core.study.fields.beside import folder_fields, tables_beside
from dermotrace.core.study.fields.dates import AmbiguousDates
from dermotrace.core.study.fields.questions import AmbiguousTable
from dermotrace.core.study.fields.roles import Roles
from dermotrace.core.study.fields.stored import (
    fields_of,
    import_table,
    imported_files,
    remove_field,
    set_fields,
    visible_fields,
)
from dermotrace.core.study.fields.table import Table, read_table
from dermotrace.core.study.fields.values import NOT_GIVEN, Fields

__all__ = [
    "NOT_GIVEN",
    "AmbiguousDates",
    "AmbiguousTable",
    "Fields",
    "Roles",
    "Table",
    "fields_of",
    "folder_fields",
    "import_table",
    "imported_files",
    "read_table",
    "remove_field",
    "set_fields",
    "tables_beside",
    "visible_fields",
]
