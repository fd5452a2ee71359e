"""Times PyTorch on the problems of tensor_kernels.lua, and prints a line for each: title, peer and milliseconds.

Like gpu.time, it warms up and then takes the median time between device events while the GPU has work queued.
"""

import importlib.util
import statistics
import sys

if importlib.util.find_spec("torch") is None:
    sys.exit()

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

HEADS, TOKENS, SIZE = 32, 4096, 128
WARM_UPS, SAMPLES = 20, 31


def report(title, peer, work, is_right):
    if not is_right(work()):
        sys.exit(f"the result of {peer} for {title} is wrong")
    events = [torch.cuda.Event(enable_timing=True) for _ in range(SAMPLES + 1)]
    for _ in range(WARM_UPS):
        work()
    for event in events:
        work()
        event.record()
    events[-1].synchronize()
    times = map(torch.cuda.Event.elapsed_time, events, events[1:])
    print(f"{title}\t{peer}\t{statistics.median(times)}", flush=True)


torch.cuda.set_device(int(sys.argv[1]))
q, k, v = torch.randn(3, 1, HEADS, TOKENS, SIZE, dtype=torch.bfloat16, device="cuda")


def attention(peer, backend, causal):
    # The last query sees every key, with or without the mask.
    query, keys, values = (part[0, -1].cpu().double() for part in (q, k, v))
    want = (keys @ query[-1] / SIZE**0.5).softmax(0) @ values
    with sdpa_kernel(backend):
        report(
            "causal attention" if causal else "attention",
            peer,
            lambda: torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal),
            lambda got: torch.allclose(got[0, -1, -1].cpu().double(), want, rtol=2**-7, atol=3e-3),
        )


for causal in False, True:
    attention("PyTorch's flash attention", SDPBackend.FLASH_ATTENTION, causal)

scores = torch.rand(16384, 4096, device="cuda") * 16 - 8
report(
    "softmax",
    "PyTorch",
    lambda: scores.softmax(1),
    lambda got: torch.allclose(got[-1].cpu(), scores[-1].cpu().softmax(0), rtol=1e-4, atol=0),
)

for causal in False, True:
    attention("cuDNN, through PyTorch", SDPBackend.CUDNN_ATTENTION, causal)
