"""Times NumPy or PyTorch for bench/speed.js: one JSON request a line in, one reply a line out."""

import gc
import json
import math
import signal
import sys
from time import perf_counter

TORCH = sys.argv[1] == "PyTorch"
try:
    import numpy as np

    if TORCH:
        import torch
except ImportError:
    sys.exit(0)
try:
    import opt_einsum
except ImportError:
    opt_einsum = None


class CutOff(BaseException):
    """Raised between two steps of a call that is already far slower than the other peer's."""


def cut_off(*_):
    raise CutOff


def set_alarm(seconds):
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, cut_off)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def operands(shapes, dtype, scales):
    """As `operandsOf` in lib/workloads.js."""
    real = np.finfo(dtype).dtype
    for t, (shape, scale) in enumerate(zip(shapes, scales)):
        period = scale * (0.5 + (7919 * np.arange(1009) + 104729 * t) % 1009 / 1009)
        count = math.prod(shape) * np.dtype(dtype).itemsize // real.itemsize
        array = np.tile(period.astype(real), count // 1009 + 1)[:count].view(dtype).reshape(shape)
        yield torch.tensor(array) if TORCH else array.copy()


def digest(result):
    """As `digestOf` in lib/digest.js."""
    array = np.asarray(result)
    data = array.reshape(-1).view(np.finfo(array.dtype).dtype)
    samples = data[np.arange(min(256, data.size), dtype=np.int64) * 2654435761 % max(data.size, 1)]
    whole = data.size - data.size % 1018
    sums = data[:whole].reshape(-1, 1018).sum(axis=0, dtype=np.float64)
    sums[: data.size - whole] += data[whole:]
    listed = lambda values: [value if math.isfinite(value) else None for value in values.tolist()]
    return {"shape": array.shape, "samples": listed(samples), "sums": listed(sums[: data.size])}


def ways_to_call(equation, arrays, path):
    """Each way that this library has, as (name, call, a time that it cannot beat). Plans are made beforehand."""
    shapes = [tuple(array.shape) for array in arrays]
    path = path and [tuple(step) for step in path]
    if opt_einsum:
        expression = opt_einsum.contract_expression(equation, *shapes, optimize=path or "auto")
        backend = "torch" if TORCH else "numpy"
        yield "opt_einsum", lambda: expression(*arrays, backend=backend), 0
        if len(arrays) > 2:
            return
    if TORCH:
        yield "einsum", lambda: torch.einsum(equation, *arrays), 0
        return
    steps = ["einsum_path", *path] if path else np.einsum_path(equation, *arrays, optimize=("greedy", 2**62))[0]
    yield "einsum with a path", lambda: np.einsum(equation, *arrays, optimize=steps), 0
    if len(arrays) <= 2:
        # Plain einsum is one thread of loops without BLAS, well short of 20 billion multiply-adds a second.
        terms = equation.split("->")[0].split(",")
        sizes = {label: size for term, shape in zip(terms, shapes) for label, size in zip(term, shape)}
        yield "einsum", lambda: np.einsum(equation, *arrays), math.prod(sizes.values()) / 20e9


def first_call(call, arrays):
    """Runs `call` once. If its result is a view or is not contiguous, the call that is timed copies it."""
    start = perf_counter()
    result = call()
    view = np.asarray(result)
    if view.flags.c_contiguous and not any(np.may_share_memory(view, np.asarray(array)) for array in arrays):
        return call, result, perf_counter() - start
    copy = (lambda x: x.clone(memory_format=torch.contiguous_format)) if TORCH else (lambda x: x.copy())
    return lambda: copy(call()), copy(result), perf_counter() - start


def measure(call, budget, rival):
    """As `measure` in lib/measure.js, but gives up on a way of calling that is far behind `rival`."""
    best, done, end = math.inf, 0, perf_counter() + budget
    while done < (1 if best > 1 else 2 if best > 0.03 else 4) or perf_counter() < end:
        count = math.ceil(200e-6 / max(best, 1e-7)) if best < 10e-6 else 1
        batch = range(count)
        start = perf_counter()
        for _ in batch:
            call()
        best = min(best, (perf_counter() - start) / count)
        done += 1
        if best > 2 * rival and best > (100e-6 if done >= 3 else 0.03):
            break
    return best


def answer(request):
    arrays = list(operands(request["shapes"], request["dtype"], request["scales"]))
    rival = request["rival"] or math.inf
    # The limit is on a first call, which is cold, so it leaves room.
    limit = request["rival"] and max(1, 1.5 * rival)
    ways = list(ways_to_call(request["equation"], arrays, request.get("path")))
    if request["bothOrders"] and len(arrays) == 2:
        # The order of the operands decides whether the result needs a transposing copy.
        inputs, arrow, output = request["equation"].partition("->")
        swapped = ",".join(inputs.split(",")[::-1]) + arrow + output
        ways += [(f"{way}, swapped", *rest) for way, *rest in ways_to_call(swapped, arrays[::-1], None)]
    reply, best = {}, math.inf
    for way, call, floor in ways:
        if floor > best:
            continue
        try:
            set_alarm(limit or 0)
            call, result, first = first_call(call, arrays)
            set_alarm(0)
        except CutOff:
            reply = reply if best < math.inf else {"cutOffAt": limit}
            continue
        except Exception as error:  # One way may refuse what another takes, such as labels past z.
            set_alarm(0)
            reply = reply or {"error": repr(error)}
            continue
        if first > 0.03 and first > 4 * best:
            continue
        digests = reply.get("digests") or [digest(result)]
        del result
        seconds = measure(call, request["budget"], min(best, rival))
        if seconds < best:
            reply, best = {"way": way, "first": first, "best": seconds, "digests": digests}, seconds
    return reply


def serve(answer):
    gc.disable()
    if TORCH:
        torch.set_grad_enabled(False)
    planner = f"opt_einsum {opt_einsum.__version__}" if opt_einsum else "no opt_einsum"
    print(json.dumps({"version": f"{(torch if TORCH else np).__version__} with {planner}"}), flush=True)
    for line in sys.stdin.buffer:
        try:
            reply = answer(json.loads(line))
        except Exception as error:
            reply = {"error": repr(error)}
        gc.collect(0)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(answer)
