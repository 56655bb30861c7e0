"""Tensors that report another device but compute on the CPU, to find a GPU's faults without one.

It patches PyTorch for good, so it needs a process of its own. Reporting `cuda` brings CUDA's autocast, but
cannot run a backward pass; reporting `meta` can.
"""

from contextlib import contextmanager, nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
# These take tensors from the host on a real GPU too.
ACROSS_DEVICES = (aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


def lstm_cell(input_gates, hidden_gates, cell, input_bias, hidden_bias):
    gates = input_gates + hidden_gates + input_bias + hidden_bias
    entering, kept, candidate, leaving = gates.chunk(4, dim=1)
    cell = kept.sigmoid() * cell + entering.sigmoid() * candidate.tanh()
    return leaving.sigmoid() * cell.tanh(), cell, gates


CUDA_ONLY = {aten._thnn_fused_lstm_cell.default: lstm_cell}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, local, device):
        layout = local.shape, local.stride(), local.storage_offset()
        with torch.inference_mode(local.is_inference()):
            remote = torch.Tensor._make_wrapper_subclass(cls, *layout, dtype=local.dtype, device=device)
        remote.local = local
        return remote

    def tolist(self):
        return self.local.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        raise RuntimeError("a simulated tensor was used outside its simulation")


class Simulation(TorchDispatchMode):
    def __init__(self, device):
        super().__init__()
        self.device, self.operations, self.outer_products = device, 0, 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = dict(options or {})
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, torch.Tensor)]
        is_remote = has_remote = any(isinstance(tensor, Remote) for tensor in tensors)
        if operation is aten.to.device:
            is_remote, arguments = (
                arguments[1].type != "cpu",
                (arguments[0], torch.device("cpu"), *arguments[2:]),
            )
        elif options.get("device") is not None:
            is_remote, options["device"] = torch.device(options["device"]).type != "cpu", torch.device("cpu")
        if has_remote and any(tensor.ndim and not isinstance(tensor, Remote) for tensor in tensors):
            is_allowed = operation.overloadpacket in ACROSS_DEVICES and isinstance(arguments[0], Remote)
            assert is_allowed, f"{operation} mixes the device's tensors with the host's"
        self.operations += is_remote
        self.outer_products += is_remote and operation is aten.bmm.default and arguments[0].shape[2] == 1
        local_arguments, local_options = tree_map_only(Remote, lambda own: own.local, (arguments, options))
        result = CUDA_ONLY.get(operation, operation)(*local_arguments, **local_options)
        if not is_remote:
            return result
        given = {id(own.local): own for own in tensors if isinstance(own, Remote)}

        def wrap(local):
            same = given.get(id(local)) if operation._schema.is_mutable else None
            if same is not None and same.shape != local.shape:  # as after squeeze_
                with (
                    torch.utils._mode_utils.no_dispatch(),
                    torch._C._IncludeDispatchKeyGuard(torch._C.DispatchKey.Meta),
                ):
                    same.as_strided_(local.shape, local.stride())
            return Remote(local, self.device) if same is None else same

        return tree_map_only(torch.Tensor, wrap, result)


@contextmanager
def simulated(kind):
    """Yield the simulation of a "cuda" or a "meta" device."""
    torch._C._set_only_lift_cpu_tensors(True)
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    if kind == "cuda":
        torch._C._ensureCUDADeviceGuardSet()
        answers = {"is_available": True, "device_count": 1, "current_device": 0, "is_bf16_supported": True}
        answers |= {"get_device_name": "simulated", "mem_get_info": (2**33, 2**33), "memory_reserved": 0}
        answers |= {"memory_allocated": 0, "is_current_stream_capturing": False, "_lazy_init": None}
        for name, answer in answers.items():
            setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
        torch.backends.cudnn.enabled = False
        torch.backends.cudnn.is_acceptable = lambda _: False
        torch.Tensor.pin_memory = torch.Tensor.clone
    else:
        torch.autocast = lambda *_, **__: nullcontext()  # it knows no meta device
    simulation = Simulation(torch.device("cuda", 0) if kind == "cuda" else torch.device("meta"))
    with torch.autograd.set_multithreading_enabled(False), sdpa_kernel(SDPBackend.MATH), simulation:
        yield simulation
