"""The base of every section of params.yaml.

Each package keeps its sections in its own `settings` module. Those import no heavy library, so that
`stamp` can read them quickly, and are not hashed as code, since their resolved values are stamped.
"""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Frozen, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
