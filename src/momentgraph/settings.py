"""The base of every section of params.yaml.

Each package keeps its sections in its own `settings` module. Those import no heavy library, so that
`stamp` can read them quickly, and are not hashed as code, since their resolved values are stamped.
"""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, field_validator


class Settings(BaseModel):
    """Frozen, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _expand_home(cls, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(cls._expand_home(item) for item in value)
        return value.expanduser() if isinstance(value, Path) else value
