"""Pretrained encoders: too large to bundle, so fetched once, and only when the user asks."""

import shutil
from dataclasses import dataclass
from hashlib import file_digest
from importlib.util import find_spec
from pathlib import Path

from dermotrace.core.atomic import replacing
from dermotrace.core.errors import UserError
from dermotrace.core.home import home

WEIGHTS, CONFIG = "model.safetensors", "config.json"


@dataclass(frozen=True)
class Encoder:
    """One pinned revision of a model on the Hugging Face hub, and the network that needs it."""

    arch: str
    repository: str
    revision: str
    sha256: str
    megabytes: int

    @property
    def folder(self) -> Path:
        return home() / "encoders" / self.arch

    @property
    def present(self) -> bool:
        return (self.folder / WEIGHTS).exists()

    def require(self) -> Path:
        """The encoder's folder, or an error that says how to get it."""
        require_transformers(self.arch)
        if not self.present:
            raise UserError(
                f"{self.arch} needs a download of {self.megabytes} MB first. Get it in the "
                f"window's list of models, or run: dermotrace models get {self.arch}"
            )
        return self.folder

    def get(self, source: Path | None = None) -> None:
        """Copy the encoder from the folder `source`, or else download it."""
        require_transformers(self.arch)
        source = source or self._download()
        if not all((source / name).is_file() for name in (CONFIG, WEIGHTS)):
            raise UserError(f"{source} must hold {CONFIG} and {WEIGHTS} of {self.repository}.")
        with (source / WEIGHTS).open("rb") as weights:
            if file_digest(weights, "sha256").hexdigest() != self.sha256:
                raise UserError(
                    f"{source / WEIGHTS} is damaged, or is not {self.repository} at revision "
                    f"{self.revision[:7]}."
                )
        for name in (CONFIG, WEIGHTS):
            with replacing(self.folder / name) as partial:
                shutil.copyfile(source / name, partial)

    def _download(self) -> Path:
        from huggingface_hub import snapshot_download

        try:
            return Path(
                snapshot_download(
                    self.repository, revision=self.revision, allow_patterns=[CONFIG, WEIGHTS]
                )
            )
        except Exception as error:  # the hub's client raises its HTTP library's own errors too
            raise UserError(
                f"{self.repository} could not be downloaded from huggingface.co ({error}). "
                "Without a connection, copy its files from another computer and give their folder."
            ) from error


def encoder_for(arch: str) -> Encoder:
    if arch not in ENCODERS:
        raise UserError(
            f"There is nothing to download for {arch}, only for {' and '.join(ENCODERS)}."
        )
    return ENCODERS[arch]


def require_transformers(arch: str) -> None:
    if find_spec("transformers") is None:
        raise UserError(
            f'{arch} needs the "pretrained" extra: pip install "dermotrace[pretrained]"'
        )


ENCODERS = {
    encoder.arch: encoder
    for encoder in (
        Encoder(
            "dinov2",
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            88,
        ),
        Encoder(
            "ddn",
            "microsoft/resnet-50",
            "34c2154c194f829b11125337b98c8f5f9965ff19",
            "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
            102,
        ),
    )
}
