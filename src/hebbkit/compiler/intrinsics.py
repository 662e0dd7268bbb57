"""The few things that Numba cannot say in Python, written as LLVM instructions."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

_VECTOR_BITS = 512


@dataclasses.dataclass
class _Value:
    """A number, or a vector of them, whose operators write instructions."""

    builder: Any
    value: Any
    flags: tuple[str, ...]

    def __add__(self, other: "_Value") -> "_Value":
        return self._with(self.builder.fadd(self.value, other.value, flags=self.flags))

    def __sub__(self, other: "_Value") -> "_Value":
        return self._with(self.builder.fsub(self.value, other.value, flags=self.flags))

    def __mul__(self, other: "_Value") -> "_Value":
        return self._with(self.builder.fmul(self.value, other.value, flags=self.flags))

    def __abs__(self) -> "_Value":
        kind = self.value.type
        name = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
        fabs = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(kind, [kind]), f"llvm.fabs.{name}")
        return self._with(self.builder.call(fabs, [self.value]))

    def _with(self, value: Any) -> "_Value":
        return _Value(self.builder, value, self.flags)


def vector_sums(terms: Callable[..., tuple[Any, ...]], fused: bool) -> Any:
    """The compiled form of `summed`. Left to itself, LLVM either keeps a sum scalar or regroups it as it likes.

    This is NumPy's grouping: term i goes to lane i % 8, the lanes are added in pairs, and the terms left over follow
    one by one. Float32 has 16 lanes. Fused sums add their lanes by halves.
    """
    count = len(terms(*[0.0] * terms.__code__.co_argcount))

    def sums(_typing: Any, *arrays: Any) -> Any:
        dtype = arrays[0].dtype
        if not isinstance(dtype, numba.types.Float) or any(
            (a.dtype, a.ndim, a.layout) != (dtype, 1, "C") for a in arrays
        ):
            return None

        def write(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            values = cgutils.unpack_tuple(builder, given[0])
            rows = [
                context.make_array(kind)(context, builder, value) for kind, value in zip(arrays, values, strict=True)
            ]
            totals = _write_sums(builder, terms, rows, _VECTOR_BITS // dtype.bitwidth, ("contract",) if fused else ())
            return context.make_tuple(builder, signature.return_type, totals)

        return numba.types.UniTuple(dtype, count)(numba.types.StarArgTuple.from_types(arrays)), write

    return intrinsic(sums)


def _write_sums(
    builder: Any, terms: Callable[..., Any], rows: list[Any], lanes: int, flags: tuple[str, ...]
) -> list[Any]:
    count = len(terms(*[0.0] * len(rows)))
    length, number = builder.extract_value(rows[0].shape, 0), rows[0].data.type.pointee
    whole = builder.and_(length, length.type(-lanes))

    def add_terms(totals: list[Any], kind: Any, start: Any, stop: Any, stride: int) -> None:
        with cgutils.for_range_slice(builder, start, stop, length.type(stride)) as (i, _):
            places = (builder.bitcast(builder.gep(row.data, [i]), kind.as_pointer()) for row in rows)
            operands = [_Value(builder, builder.load(place, align=1), flags) for place in places]
            for total, term in zip(totals, terms(*operands), strict=True):
                builder.store(builder.fadd(builder.load(total), term.value, flags=flags), total)

    totals = [cgutils.alloca_once_value(builder, number(0)) for _ in range(count)]
    with builder.if_then(cgutils.is_not_null(builder, whole)):
        vector = ir.VectorType(number, lanes)
        partial = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(count)]
        add_terms(partial, vector, length.type(0), whole, lanes)
        # NumPy adds neighbours first. Halves first takes fewer shuffles, where its bits need not be kept.
        distances = sorted((2**k for k in range(lanes.bit_length() - 1)), reverse=bool(flags))
        for lane_sums, total in zip(partial, totals, strict=True):
            builder.store(_added_in_pairs(builder, builder.load(lane_sums), distances), total)
    add_terms(totals, number, whole, length, 1)
    return [builder.load(total) for total in totals]


def _added_in_pairs(builder: Any, vector: Any, distances: list[int]) -> Any:
    lanes, index = vector.type.count, ir.IntType(32)
    for distance in distances:
        partners = ir.VectorType(index, lanes)([lane ^ distance for lane in range(lanes)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, index(0))


@intrinsic  # type: ignore[untyped-decorator]
def in_register(_typing: Any, like: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        array = context.make_array(like)(context, builder, given[0])
        array.data = cgutils.alloca_once(builder, array.data.type.pointee, zfill=True)
        array.nitems = array.nitems.type(1)
        array.shape = cgutils.pack_array(builder, [array.nitems.type(1)])
        return _disowned(context, builder, like, array._getvalue())

    return like(like), write


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, row: Any, index: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        place = builder.gep(context.make_array(row)(context, builder, given[0]).data, [given[1]])
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into the second level of the data cache.
        builder.call(function, [builder.bitcast(place, cgutils.voidptr_t), word(0), word(2), word(1)])
        return context.get_dummy_value()

    return numba.types.none(row, numba.types.intp), write


@intrinsic  # type: ignore[untyped-decorator]
def borrow(_typing: Any, args: Any) -> Any:
    """Hide the owners of arrays, so that a row of one is not reference counted."""
    return args(args), lambda context, builder, _, given: _disowned(context, builder, args, given[0])


def _disowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, numba.types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        array.parent = array.parent.type(None)
        return array._getvalue()
    for i, member in enumerate(kind if isinstance(kind, numba.types.BaseTuple) else ()):
        value = builder.insert_value(value, _disowned(context, builder, member, builder.extract_value(value, i)), i)
    return value


def size_of(kind: Any) -> int:
    context = cpu_target.target_context
    return context.get_abi_sizeof(context.get_value_type(kind))


@intrinsic  # type: ignore[untyped-decorator]
def store(_typing: Any, address: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        builder.store(given[1], builder.inttoptr(given[0], given[1].type.as_pointer()))
        return context.get_dummy_value()

    return numba.types.none(address, value), write


def loader(kind: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(builder.inttoptr(given[0], context.get_value_type(kind).as_pointer()))

    return intrinsic(lambda _typing, address: (kind(address), write))
