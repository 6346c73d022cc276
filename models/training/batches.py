"""An endless, seeded stream of augmented batches."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dermotrace.models.preprocess import resized
from dermotrace.models.training.augment import AUGMENTATIONS
from dermotrace.models.training.recipe import Recipe
from dermotrace.models.training.samples import Sample


class Batches:
    """Batch n depends only on the seed, the rank and n, so a resumed run sees what it would have.

    With a `teacher_size`, each view also comes at that size, under "teacher".
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        recipe: Recipe,
        teacher_size: tuple[int, int] | None,
        seed: int,
        rank: int,
    ) -> None:
        self.samples, self.recipe, self.teacher_size = samples, recipe, teacher_size
        self.seed = seed, rank
        weights = np.array([s.weight * (recipe.traced_weight if s.traced else 1) for s in samples])
        self.shares = np.cumsum(weights) / weights.sum()

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        rng, size = np.random.default_rng((*self.seed, step)), self.recipe.size
        chosen = [self._sample(step * self.recipe.batch + n) for n in range(self.recipe.batch)]
        largest = max(size, self.teacher_size or size)
        kinds = [
            self.recipe.augment if rng.random() < self.recipe.strength else "light" for _ in chosen
        ]
        views = (
            AUGMENTATIONS[kind](*s.load(), largest, rng)
            for kind, s in zip(kinds, chosen, strict=True)
        )
        images, masks = zip(*views, strict=True)
        batch = {
            "images": np.stack([resized(image, *size) for image in images]),
            "masks": np.stack([resized(mask, *size) for mask in masks]),
            "traced": np.array([sample.traced for sample in chosen]),
        }
        if self.teacher_size:
            batch["teacher"] = np.stack([resized(image, *self.teacher_size) for image in images])
        return {name: torch.from_numpy(array) for name, array in batch.items()}

    def _sample(self, draw: int) -> Sample:
        """Each epoch is a shuffled, even sweep through the weights, which leaves none to luck."""
        count = len(self.samples)
        epoch, place = divmod(draw, count)
        rng = np.random.default_rng((*self.seed, epoch, 1))
        share = (rng.random() + rng.permutation(count)[place]) / count
        return self.samples[min(int(np.searchsorted(self.shares, share)), count - 1)]
