import pytest

from tests.support.workspace import run_stages


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny_xclip):
    """A finished workspace of both tasks, on a few generated videos and a tiny random encoder."""
    folder = tmp_path_factory.mktemp("trained")
    brief = {"epochs": 1, "learning_rate": 0.01}
    params = {
        "events": {"datasets": ["e"], "models": ["training-free", "hschg", "hschg-plus"]},
        "grounding": {"datasets": ["g"], "models": ["verb-prior", "similarity", "visa", "visa-plus"]},
        "datasets": {
            "e": {"demo": {"videos": 14}, "visual": "xclip", "audio": "bound-audio"},
            "g": {"demo": {"videos": 14}, "actions": "xclip", "objects": "xclip"},
        },
        "extractors": {
            "xclip": {
                "weights": tiny_xclip,
                "actions": ["sliding", "resting"],
                "objects": ["red star", "heart"],
            }
        },
        "models": {
            "hschg": brief | {"layers": 1},
            "hschg-plus": brief,
            "visa": brief | {"width": 16},
            "visa-plus": brief,
        },
    }
    run_stages(folder, params)
    return folder
