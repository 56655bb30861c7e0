"""The models of both tasks, one to a folder, behind the protocol in `base`."""
