"""Compiles the kernels for one architecture, with no GPU, and prints what each needs."""

import json
import sys

import triton
from triton.backends.compiler import GPUTarget

from ipca_ros.cuda_ops import conv, graph, neighbours


def compiled(kernel, types, **constants):
    signature = dict(
        zip(kernel.arg_names, types.split() + ["constexpr"] * len(constants), strict=True)
    )
    # As at a launch: pointers are aligned, unless the kernel says not to rely on that.
    aligned = {
        (number,): [["tt.divisibility", 16]]
        for number, parameter in enumerate(kernel.params)
        if signature[parameter.name].startswith("*") and not parameter.do_not_specialize
    }
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    binary = triton.compile(source, GPUTarget("cuda", int(sys.argv[1]), 32))
    return {
        "name": f"{kernel.__name__} {types.split()[0]}",
        "bytes": len(binary.asm["cubin"]),
        "shared": binary.metadata.shared,
        "tensor cores": "mma" in binary.asm["ptx"],
    }


def every_kernel():
    for kind, size in (("*fp16", 2), ("*fp32", 4)):
        widths = {"INPUTS": 256, "OUTPUTS": 128}  # these take the largest tiles
        yield compiled(
            conv.convolve_kernel, f"{kind} {kind} *i32 {kind} {kind} " + "*fp32 " * 4 + "i32",
            OFFSETS=27, **widths, NORM=True, ADD=True, **conv.forward_tile(256, 128, size),
        )  # fmt: skip
        yield compiled(
            conv.weight_gradient_kernel, f"{kind} {kind} *i32 *fp32 i32",
            **widths, **conv.gradient_tile(256, 128),
        )  # fmt: skip
    yield compiled(graph.link_kernel, "*i32 *i64 *i64 i32", BLOCK=256)
    yield compiled(graph.roots_kernel, "*i32 *i64 i32", BLOCK=256)
    yield compiled(graph.cheapest_kernel, "*i64 *i64 *i64 *fp32 *fp32 i32", BLOCK=256)
    for write in (False, True):
        kinds = "*fp32 *i64 *fp32 " + "*i64 " * 6 + "fp32 i32"
        yield compiled(neighbours.pairs_kernel, kinds, WRITE=write, BLOCK=128)


if __name__ == "__main__":
    print(json.dumps(list(every_kernel())))
