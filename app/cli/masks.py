"""The commands `segment` and `score`, which go from files to files and need no study."""

import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dermotrace.app.cli.console import finish, progress_bar, say
from dermotrace.app.cli.options import AsJson, Device
from dermotrace.core.errors import UserError
from dermotrace.core.overwriting import check_replaceable
from dermotrace.core.wording import counted

EARLIER_SCORES = re.compile(rb"(\xef\xbb\xbf)?(\s*\Z|name,(.*,)?dice,jaccard,thresholded_jaccard,)")


class Protocol(StrEnum):
    IMAGE = "image"
    PAPER = "paper"


def segment(
    images: Annotated[Path, Argument(help="An image, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the masks.")],
    model: Annotated[
        str | None, Option(help="A model's name or file. Default: the one in use.")
    ] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Outline images with the model, and write PNG masks."""
    from dermotrace.models import Segmenter, segment_files

    segmenter = Segmenter.load(model, device)
    with progress_bar("Outlining") as progress:
        confidences, problems = segment_files.segment(segmenter, images, output, progress)
    if segmenter.notice:
        say(segmenter.notice)
    if as_json:
        rows = [{"name": name, "confidence": value} for name, value in confidences.items()]
        print(json.dumps({"count": len(rows), "model": segmenter.hash, "images": rows}))
    else:
        print(f"Wrote {counted(len(confidences), 'mask')} to {output}.")
    finish(problems)


def score(
    masks: Annotated[Path, Argument(help="The masks to score: a folder, or one file.")],
    reference: Annotated[Path, Argument(help="The reference masks: a folder, or one file.")],
    images: Annotated[
        Path | None, Option(help="The pictures, for masks that do not show which side is skin.")
    ] = None,
    as_json: AsJson = False,
    csv: Annotated[Path | None, Option(help="Also write each image's scores to this file.")] = None,
    protocol: Annotated[
        Protocol, Option(help="paper adds MSF-Net's pooled figures.")
    ] = Protocol.IMAGE,
    fields: Annotated[
        Path | None, Option(metavar="TABLE", help="A CSV or Excel file with a row for each image.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also give scores for each value in this column.")
    ] = None,
) -> None:
    """Dice, Jaccard, precision, recall, ASSD and HD95 against reference masks."""
    from dermotrace.core.analysis import score_folders
    from dermotrace.core.csv_files import write_csv

    if bool(fields) != bool(by):
        raise UserError("Give both --fields, the table, and --by, the column to group by.")
    if csv:
        check_replaceable(csv, EARLIER_SCORES, "from an earlier score")
    with progress_bar("Scoring") as progress:
        result = score_folders.score(
            masks,
            reference,
            images=images,
            paper=protocol == Protocol.PAPER,
            by=(fields, by) if fields and by else None,
            progress=progress,
        ).as_dict()
    if result["scaled"]:
        say(
            f"In {counted(len(result['scaled']), 'pair')}, the smaller mask was scaled to "
            "the larger."
        )
    if csv:
        write_csv(csv, result["images"])
    groups = [f"{by}: {value}\n{_table(own)}" for value, own in result.get("groups", {}).items()]
    print(json.dumps(result) if as_json else "\n\n".join([_table(result), *groups]))
    finish(result["problems"])


def _table(result: dict[str, Any]) -> str:
    lines = [
        f"{counted(result['count'], 'image'):<22}{'mean':>8}   {'95% interval':<20}{'median':>8}"
    ]
    for metric, mean in result["mean"].items():
        if mean is not None:
            label = f"{metric}, px" if metric in ("assd", "hd95") else metric
            bounds = result["interval"][metric]
            interval = "{:.3f} to {:.3f}".format(*bounds) if bounds else "none"
            lines.append(
                f"{label:<22}{mean:>8.3f}   {interval:<20}{result['median'][metric]:>8.3f}"
            )
    if undefined := result["undefined_distances"]:
        lines.append(
            f"Distances are undefined for {counted(undefined, 'image')} with one empty mask."
        )
    if paper := result.get("paper"):
        figures = ", ".join(
            f"{name} {value:.4f}" for name, value in paper.items() if value is not None
        )
        lines.append(
            f"Pooled as in the MSF-Net paper, and not comparable with the above: {figures}"
        )
    return "\n".join(lines)
