"""The stages of dvc.yaml. Each reads parameters, calls the library and writes its outputs."""
