"""Times a sum for bench/sums.js, with one opt_einsum expression for each term."""

from functools import reduce
from operator import add

from python import TORCH, digest, measure, operands, opt_einsum, serve


def answer(request):
    shapes = request["shapes"]
    arrays = list(operands(shapes, request["dtype"], [1] * len(shapes)))
    views = {
        name: arrays[array][tuple(slice(*bounds) for bounds in ranges)]
        for name, (array, ranges) in request["views"].items()
    }
    backend = "torch" if TORCH else "numpy"
    terms = []
    for term in request["terms"]:
        given = [views[name] for name in term["operands"]]
        expression = opt_einsum.contract_expression(term["equation"], *(tuple(array.shape) for array in given))
        terms.append((term["coefficient"], expression, given))

    # As for einpath's separate calls, the additions are left out of the time.
    def call():
        for _, expression, given in terms:
            expression(*given, backend=backend)

    total = reduce(add, (coefficient * expression(*given, backend=backend) for coefficient, expression, given in terms))
    return {"digests": [digest(total)], "best": measure(call, request["budget"], float("inf"))}


if opt_einsum:
    serve(answer)
