"""The errors that users are meant to read."""


class InputError(Exception):
    """A file or setting is wrong. The message names it and the remedy, and is shown without a traceback."""


class MediaError(InputError):
    """One video is unusable. The message continues its name: "... has no sound"."""


class UnreachableError(MediaError):
    """A video could not be read just now, for a cause that may pass."""


def bullet_list(heading: str, lines: list[str], limit: int = 50) -> str:
    """A heading and one indented line for each problem, up to a limit."""
    more = [f"and {len(lines) - limit} more"] if len(lines) > limit else []
    return "\n  ".join([heading, *lines[:limit], *more])
