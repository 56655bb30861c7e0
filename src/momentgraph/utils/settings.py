"""The base of every section of params.yaml.

Each package keeps its sections in its own `settings` module. Those import no heavy library, so that
`stamp` can read them quickly, and are not hashed as code, since their resolved values are stamped.
"""

import os
from pathlib import Path

from pydantic import BaseModel, ConfigDict, field_validator

from momentgraph.utils.errors import InputError


class Settings(BaseModel):
    """Frozen, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _expand_home(cls, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(cls._expand_home(item) for item in value)
        return value.expanduser() if isinstance(value, Path) else value


def count_from_environment(name: str) -> int | None:
    if not (value := os.environ.get(name)):
        return None
    if not value.isdecimal() or int(value) < 1:
        raise InputError(f"{name} is {value!r}; it must be a whole number from 1 up")
    return int(value)
