"""A folder where `dvc repro` runs on the user's own footage: checking that footage, and making the folder."""
