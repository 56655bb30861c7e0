"""Cross-entropy without NLLLoss, which PyTorch lists as refused among CUDA's deterministic algorithms."""

from torch import Tensor


def cross_entropies(logits: Tensor, targets: Tensor) -> Tensor:
    """(N, C) logits and (N,) class ids to (N,), in float32."""
    return -logits.float().log_softmax(dim=1).gather(1, targets[:, None])[:, 0]
