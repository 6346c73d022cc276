"""Outlining many files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from dermotrace.core.atomic import replacing
from dermotrace.core.batch import THREADS, each
from dermotrace.core.errors import UserError
from dermotrace.core.images import mask_png
from dermotrace.core.images.listing import scan
from dermotrace.core.images.pairing import output_stems
from dermotrace.core.progress import Progress, quietly
from dermotrace.models import distributed
from dermotrace.models.segmenter import Segmenter


def segment(
    segmenter: Segmenter, images: Path, masks: Path, progress: Progress = quietly
) -> tuple[dict[str, float], list[str]]:
    """Write a mask for one image or a folder of them: this rank's share, under `torchrun`.

    Returns each image's confidence, and the problems. Only a model's earlier masks are replaced.
    """
    if images.is_file():
        folder, names, problems = images.parent, [images.name], []
    else:
        listing = scan(images)
        folder, names, problems = images, listing.images, listing.problems
    if not names:
        raise UserError(f"{images} holds no images.")
    stems = output_stems(names)

    def write(name: str) -> float:
        target = masks / f"{stems[name]}{mask_png.ENDING}"
        if target.exists() and not mask_png.is_proposal(target):
            raise UserError(
                f"{target} was left as it is: it may be a reference. Choose another folder."
            )
        proposal = segmenter.propose_file(folder / name)
        with replacing(target, durable=False) as partial:
            partial.write_bytes(mask_png.encode(proposal.outline, proposed=True))
        return proposal.confidence

    own = names[distributed.rank() :: distributed.world_size()]
    with one_thread_each(len(own)):
        return dict(each(own, write, problems, progress)), problems


@contextmanager
def one_thread_each(files: int) -> Iterator[None]:
    """A thread for each file is quicker than every thread on each small convolution in turn."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(before // min(max(files, 1), THREADS), 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)
