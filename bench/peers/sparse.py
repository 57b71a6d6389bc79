"""Times SciPy's or PyTorch's sparse products for bench/sparse.js, on the problems that it listed in a file."""

import json
import sys
import time
import warnings

# A case stops repeating once it has had this long, and three warm calls.
CASE_SECONDS = 0.4

library, listing = sys.argv[1:]
try:
    import numpy

    if library == "SciPy":
        import scipy
        import scipy.sparse
    else:
        import torch
except ImportError:
    sys.exit(3)
warnings.simplefilter("ignore")


def load(operand):
    if "file" in operand:
        array = numpy.load(operand["file"])
        return array if library == "SciPy" else torch.from_numpy(array)
    values, indices, pointers = map(numpy.load, operand["files"])
    shape, block = tuple(operand["shape"]), operand.get("blockShape")
    values = values.reshape(-1, *block) if block else values
    if library == "SciPy":
        return (scipy.sparse.bsr_array if block else scipy.sparse.csr_array)((values, indices, pointers), shape=shape)
    make = torch.sparse_bsr_tensor if block else torch.sparse_csr_tensor
    return make(*map(torch.from_numpy, (pointers, indices, values)), size=shape)


def ways_of(a, x, block):
    """For each case, the calls that compute it. The fastest counts."""
    if library == "SciPy":
        return {
            "sum": [lambda: a @ x],
            "transposed": [lambda: a.T @ x],
            "ik,jk->ij": [lambda: (a @ x.T).toarray()],
            "ik,kj->ij": [lambda: (a @ x).toarray()],
        }
    if not block:
        return {
            "sum": [lambda: a @ x],
            "mean": [lambda: torch.sparse.mm(a, x, "mean")],
            "max": [lambda: torch.sparse.mm(a, x, "amax")],
            "transposed": [lambda: a.t() @ x],
            "sddmm": [lambda: torch.sparse.sampled_addmm(a, x, x.T, beta=0).values()],
            "ik,jk->ij": [lambda: (a @ x.t()).to_dense()],
            "ik,kj->ij": [lambda: (a @ x).to_dense()],
        }
    # The other forms of a matrix of blocks are made before the clock starts.
    dense = a.to_dense()
    rows, turned = dense.to_sparse_csr(), dense.T.contiguous().to_sparse_bsr(block)
    return {
        "sum": [lambda: a @ x, lambda: rows @ x],
        "transposed": [lambda: turned @ x],
        "sddmm": [lambda: torch.sparse.sampled_addmm(rows, x, x.T, beta=0)],
    }


def measure(call, count, block):
    times = []
    while len(times) <= count and (len(times) < 4 or sum(times[1:]) < CASE_SECONDS):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    if getattr(result, "is_sparse_csr", False):
        result = result.to_sparse_bsr(block).values()
    flat = numpy.asarray(result).reshape(-1)
    return {"best": min(times), "sample": flat[:: max(1, len(flat) // 1000)].tolist()}


found = []
with open(listing) as file:
    problems = json.load(file)
for problem in problems:
    block = problem["matrix"].get("blockShape")
    ways = ways_of(load(problem["matrix"]), load(problem["second"]), block)
    outcomes = {
        name: [measure(call, problem["count"], block) for call in ways[name]] for name in problem["cases"] if name in ways
    }
    found.append({name: min(each, key=lambda outcome: outcome["best"]) for name, each in outcomes.items()})
print(json.dumps({"version": (scipy if library == "SciPy" else torch).__version__, "problems": found}))
