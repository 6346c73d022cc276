"""The smallest .xlsx file that holds some rows."""

import zipfile

KIND = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def save_workbook(path, sheets, merged=""):
    """`sheets` has the rows of each by its name. `merged` is a range of cells, such as D3:D4."""
    numbers = range(len(sheets))
    listed = "".join(
        f'<sheet name="{s}" sheetId="{n + 1}" r:id="r{n}"/>' for n, s in enumerate(sheets)
    )
    links = "".join(
        f'<Relationship Id="r{n}" Type="{KIND}/worksheet" Target="worksheets/{n}.xml"/>'
        for n in numbers
    )
    merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
    with zipfile.ZipFile(path, "w") as book:
        book.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="w" Type="{KIND}/officeDocument" '
            'Target="xl/workbook.xml"/></Relationships>',
        )
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{KIND}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for n, rows in enumerate(sheets.values()):
            body = "".join(f"<row>{''.join(map(_cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{n}.xml",
                f"<worksheet><sheetData>{body}</sheetData>{merges}</worksheet>",
            )


def _cell(value):
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
    return f"<c><v>{value}</v></c>"
