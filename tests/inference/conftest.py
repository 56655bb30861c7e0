import pytest

from support.workspace import run_stages


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny_xclip):
    """A finished workspace on a few generated videos. Events need a real encoder, or none is found."""
    folder = tmp_path_factory.mktemp("trained")
    labels = {"actions": ["sliding", "resting"], "objects": ["red star", "heart"]}
    params = {
        "events": {"datasets": ["e"], "models": ["training-free", "hschg", "hschg-plus"]},
        "grounding": {"datasets": ["g"], "models": ["verb-prior", "similarity", "visa", "visa-plus"]},
        "datasets": {
            "e": {"demo": {"videos": 14}, "visual": "xclip", "audio": "bound-audio"},
            "g": {"demo": {"videos": 14}, "visual": "tiny", "actions": "tiny", "objects": "tiny"},
        },
        "extractors": {"tiny": {"base": "xclip", "weights": tiny_xclip} | labels},
        "models": {
            "hschg": {"epochs": 1, "layers": 1, "visual_scale": 20},
            "hschg-plus": {"epochs": 1, "steps_per_epoch": 20},
            "visa": {"epochs": 1, "width": 16},
            "visa-plus": {"epochs": 1},
        },
    }
    run_stages(folder, params)
    return folder
