"""What joins the library to DVC: params.yaml, stamps, inputs and outputs, and workspaces."""
