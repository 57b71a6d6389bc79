"""Times PyTorch on the layer of examples/decoder-layer.js, for bench/decoder.js, on the arrays saved in a folder."""

import json
import statistics
import sys
import time

try:
    import numpy
    import torch
    import torch.nn.functional as F
except ImportError:
    sys.exit(3)

folder, first, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
torch.set_num_threads(threads)


def load(name):
    return torch.from_numpy(numpy.load(f"{folder}/{name}.npy"))


@torch.inference_mode()
def run(dtype):
    q, k, v, o, gate, up, down = (load(name).to(dtype) for name in "q k v o gate up down".split())
    keys, values, tokens = (load(name).to(dtype) for name in ("keys", "values", "tokens"))
    (groups, _, depth), width = keys.shape, tokens.shape[1]

    def layer(x, position):
        h = F.rms_norm(x, (width,), eps=1e-6)
        keys[:, position] = F.linear(h, k).view(groups, depth)
        values[:, position] = F.linear(h, v).view(groups, depth)
        # A group's heads stand as its queries, so that its keys are read once.
        query = F.linear(h, q).view(1, groups, -1, depth)
        attended = F.scaled_dot_product_attention(query, keys[None, :, : position + 1], values[None, :, : position + 1])
        x = x + F.linear(attended.reshape(1, -1), o)
        h = F.rms_norm(x, (width,), eps=1e-6)
        return x + F.linear(F.silu(F.linear(h, gate)) * F.linear(h, up), down)

    seconds = []
    for index, token in enumerate(tokens):
        start = time.perf_counter()
        output = layer(token[None], first + index)
        seconds.append(time.perf_counter() - start)
    return {"seconds": statistics.median(seconds[len(seconds) // 2 :]), "output": output[0].float().tolist()}


print(json.dumps({"version": torch.__version__, "bfloat16": run(torch.bfloat16), "float32": run(torch.float32)}))
