"""The commands `finetune` and `train`."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dermotrace.app.cli.console import finish, progress_bar, say
from dermotrace.app.cli.options import AsJson, Device, IncludeEdited, Reader
from dermotrace.app.cli.overwriting import check_model_replaceable
from dermotrace.core.errors import UserError
from dermotrace.core.overwriting import check_replaceable
from dermotrace.core.study.take import Take
from dermotrace.core.wording import counted

EARLIER_CURVES = re.compile(rb"<svg .*>Training</text>")


def finetune(
    folders: Annotated[list[Path], Argument(help="Folders with accepted outlines.")],
    reader: Reader = None,
    include_edited: IncludeEdited = False,
    take: Annotated[Take, Option(help="Which outlines, as for export.")] = Take.ACCEPTED,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Teach the model a reader's accepted outlines, and use the result only if it is better."""
    from dermotrace.app.cli.studies import open_study
    from dermotrace.models.tuning.finetune import tune
    from dermotrace.models.tuning.outcome import Request, conclude

    for folder in folders:
        study = open_study(folder, reader, mention_edited=not include_edited)
    request = Request(tuple(folders), study.reader, include_edited, device=device, take=take)
    with progress_bar("Fine-tuning") as progress:
        outcome = tune(request, lambda status: progress(int(1000 * status.share), 1000))
    outcome = conclude(outcome, study.reader)
    set_aside = {str(folder / name): why for (folder, name), why in outcome.set_aside.items()}
    for image, why in set_aside.items():
        say(f"Set aside: {image}. {why}")
    if as_json:
        keys = "adopted", "model", "before", "after", "reason", "advice", "checked"
        print(json.dumps({key: getattr(outcome, key) for key in keys} | {"set_aside": set_aside}))
    else:
        print(f"{outcome.reason} {outcome.advice}".rstrip())
        print(f"The model in use is {outcome.model}.")
    finish(outcome.problems)


def train(
    data: Annotated[
        list[str],
        Argument(
            help="FOLDER or FOLDER=WEIGHT. Images without masks need a recipe with a teacher."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    val: Annotated[
        list[Path] | None,
        Option(help="Validation data; may be repeated. Default: a held-out tenth."),
    ] = None,
    arch: Annotated[str | None, Option(help="msfnet (default), ddn or dinov2.")] = None,
    recipe: Annotated[str | None, Option(help="A recipe's name, or a TOML file.")] = None,
    start: Annotated[str | None, Option("--from", help="The model to start from.")] = None,
    minutes: Annotated[float | None, Option(min=0.001, help="Fit the run to this time.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    device: Device = "auto",
) -> None:
    """Train a model. After an interruption, the same command resumes."""
    from dermotrace.models import distributed
    from dermotrace.models.card import read_card
    from dermotrace.models.devices import GpuFailed, choose_device
    from dermotrace.models.library import locate
    from dermotrace.models.segmenter import Segmenter
    from dermotrace.models.training import data as folders
    from dermotrace.models.training import run as runs
    from dermotrace.models.training.curves import write_curves
    from dermotrace.models.training.recipe import load_stages

    start_file = locate(start) if start else None
    stages = load_stages(recipe or arch or (read_card(start_file).arch if start_file else "msfnet"))
    settings = stages[-1]
    if not start_file and stages[0].start:
        start_file = locate(stages[0].start)
    if arch and arch != settings.arch:
        raise UserError(f"That recipe trains {settings.arch}, not {arch}.")
    if output.is_dir():
        raise UserError(f"{output} is a folder. Name the model file, such as clinic.safetensors.")
    curves = output.with_suffix(".svg")
    if output.suffix.lower() == curves.suffix:
        raise UserError(f"{curves} is for the curves. Name the model, such as clinic.safetensors.")
    check_model_replaceable(output)
    check_replaceable(curves, EARLIER_CURVES, "an earlier run's curves")
    place = choose_device(device)
    teachers = [locate(stage.teacher) for stage in stages if stage.teacher]
    teacher = Segmenter.load(teachers[-1], device) if teachers else None
    problems: list[str] = []
    named = [folders.Source.parse(text) for text in data]
    with progress_bar("Reading images") as progress:
        read = [
            (s.folder, folders.read_samples(s.folder, problems, progress, teacher)) for s in named
        ]
        given = [(folder, folders.read_samples(folder, problems, progress)) for folder in val or ()]
        kept, validation = folders.hold_out(read, given)
    sources = [
        (source, folders.balanced(source.folder, samples, settings.balance) if samples else [])
        for source, samples in zip(named, kept, strict=True)
    ]
    used = len(validation) + sum(map(len, kept))
    if shared := sum(len(samples) for _, samples in (*read, *given)) - used:
        images = counted(shared, "image")
        say(f"Left out, as their patient or lesion is among those validated on: {images}.")
    if not (training := folders.weighted(sources)) or not validation:
        raise UserError("Training needs at least two images with masks.")
    first = distributed.rank() == 0
    if first:
        say(f"Training {settings.arch} on {len(training)} images, validating on {len(validation)}.")
        if problems:
            say(f"{len(problems)} more cannot be used, and are named at the end.")
        if settings.balance and len({s.weight for _, group in sources for s in group}) == 1:
            say(f"Warning: no folder's table has a column {settings.balance} to balance by.")
        for ours, theirs in folders.leaks(training, validation):
            say(f"Warning: the validation image {ours} is also a training image ({theirs}).")
    planned = runs.Run.stages(
        stages, training, minutes, validation=validation, output=output, start=start_file, seed=seed
    )
    try:
        with distributed.process_group(place), progress_bar("Training") as progress:
            history = runs.train_stages(
                planned, place, lambda step: progress(int(1e4 * step.progress), 10**4), say
            )
    except GpuFailed as failure:
        raise UserError(
            f"{failure} Try a recipe with a smaller batch, or --device cpu."
        ) from failure
    except KeyboardInterrupt:
        if first:
            say("Stopped. The same command goes on from the last checkpoint.")
        raise
    if first:
        write_curves(history, curves)
        print(f"{output}: validation Jaccard {read_card(output).scores['val_jaccard']:.3f}")
        finish(problems)
