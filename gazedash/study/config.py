"""The contents of study.toml."""

from typing import Annotated, Any

import msgspec

from gazedash.settings import Settings

Pixels = Annotated[int, msgspec.Meta(gt=0, le=100_000)]


class Exclusions(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    participants: tuple[str, ...] = ()
    min_tracking: float = 0.0


class Config(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str = ""
    screen: tuple[Pixels, Pixels] | None = None
    simulated: bool = False
    fixation_detection: str = ""  # a sentence for the methods text
    lower_is_better: tuple[str, ...] = ()
    # By measure. A measure without an entry has its codes detected; an empty entry has none.
    missing_codes: dict[str, tuple[float, ...]] = msgspec.field(default_factory=dict)
    groups: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    factors: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    exclusions: Exclusions = Exclusions()
    analysis: dict[str, Any] = msgspec.field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        """The study's default settings, which flags and controls override."""
        exclusions = {
            "exclude": self.exclusions.participants,
            "min_tracking": self.exclusions.min_tracking,
        }
        return Settings().with_changes(exclusions | self.analysis)
