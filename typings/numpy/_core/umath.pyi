# Pyright reads this in place of NumPy's stub for the ufuncs, which has over 2,000 overloads by
# dtype and rank. An array of no stated dtype matches most of them, and pyright evaluates the
# arguments anew for each, so that one nested call can take most of a minute.

from collections.abc import Sequence
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import NDArray

class _HasArray(Protocol):
    def __array__(self) -> Any: ...

type _Operand = complex | _HasArray | Sequence[Any]

class _Unary(np.ufunc):
    @overload
    def __call__(self, x: complex, /, **options: Any) -> Any: ...
    @overload
    def __call__(self, x: np.ndarray, /, **options: Any) -> NDArray[Any]: ...
    @overload
    def __call__(self, x: _Operand, /, **options: Any) -> Any: ...

class _Binary(np.ufunc):
    @overload
    def __call__(self, x: complex, y: _Operand, /, **options: Any) -> Any: ...
    @overload
    def __call__(self, x: np.ndarray, y: _Operand, /, **options: Any) -> NDArray[Any]: ...
    @overload
    def __call__(self, x: _Operand, y: _Operand, /, **options: Any) -> Any: ...

absolute: _Unary
add: _Binary
arccos: _Unary
arccosh: _Unary
arcsin: _Unary
arcsinh: _Unary
arctan: _Unary
arctan2: _Binary
arctanh: _Unary
bitwise_and: _Binary
bitwise_count: _Unary
bitwise_or: _Binary
bitwise_xor: _Binary
cbrt: _Unary
ceil: _Unary
conjugate: _Unary
copysign: _Binary
cos: _Unary
cosh: _Unary
deg2rad: _Unary
degrees: _Unary
divide: _Binary
divmod: np.ufunc
equal: _Binary
exp: _Unary
exp2: _Unary
expm1: _Unary
fabs: _Unary
float_power: _Binary
floor: _Unary
floor_divide: _Binary
fmax: _Binary
fmin: _Binary
fmod: _Binary
frexp: np.ufunc
gcd: _Binary
greater: _Binary
greater_equal: _Binary
heaviside: _Binary
hypot: _Binary
invert: _Unary
isfinite: _Unary
isinf: _Unary
isnan: _Unary
isnat: _Unary
lcm: _Binary
ldexp: _Binary
left_shift: _Binary
less: _Binary
less_equal: _Binary
log: _Unary
log10: _Unary
log1p: _Unary
log2: _Unary
logaddexp: _Binary
logaddexp2: _Binary
logical_and: _Binary
logical_not: _Unary
logical_or: _Binary
logical_xor: _Binary
matmul: _Binary
matvec: _Binary
maximum: _Binary
minimum: _Binary
mod: _Binary
modf: np.ufunc
multiply: _Binary
negative: _Unary
nextafter: _Binary
not_equal: _Binary
positive: _Unary
power: _Binary
rad2deg: _Unary
radians: _Unary
reciprocal: _Unary
remainder: _Binary
right_shift: _Binary
rint: _Unary
sign: _Unary
signbit: _Unary
sin: _Unary
sinh: _Unary
spacing: _Unary
sqrt: _Unary
square: _Unary
subtract: _Binary
tan: _Unary
tanh: _Unary
trunc: _Unary
vecdot: _Binary
vecmat: _Binary
