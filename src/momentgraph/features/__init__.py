"""The feature store, the cache, and the runner that feeds extractors."""
