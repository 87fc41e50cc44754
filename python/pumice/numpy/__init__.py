"""NumPy on the device: the Python array API standard, with NumPy's everyday extras.

    x = pumice.numpy.asarray(host)  # A Buffer.
    y = pumice.numpy.exp(x - x.max())  # Deferred, and fused with whatever uses it.

Its dtypes are NumPy's own. A function that it lacks is an AttributeError.
"""

from numpy import bool as bool
from numpy import bool_ as bool_
from numpy import cdouble as cdouble
from numpy import complex64 as complex64
from numpy import complex128 as complex128
from numpy import complexfloating as complexfloating
from numpy import csingle as csingle
from numpy import double as double
from numpy import dtype as dtype
from numpy import e as e
from numpy import euler_gamma as euler_gamma
from numpy import exceptions as exceptions
from numpy import float16 as float16
from numpy import float32 as float32
from numpy import float64 as float64
from numpy import floating as floating
from numpy import generic as generic
from numpy import half as half
from numpy import index_exp as index_exp
from numpy import inexact as inexact
from numpy import inf as inf
from numpy import int8 as int8
from numpy import int16 as int16
from numpy import int32 as int32
from numpy import int64 as int64
from numpy import int_ as int_
from numpy import intc as intc
from numpy import integer as integer
from numpy import intp as intp
from numpy import iscomplexobj as iscomplexobj
from numpy import isdtype as isdtype
from numpy import isrealobj as isrealobj
from numpy import issubdtype as issubdtype
from numpy import nan as nan
from numpy import ndindex as ndindex
from numpy import newaxis as newaxis
from numpy import number as number
from numpy import pi as pi
from numpy import s_ as s_
from numpy import signedinteger as signedinteger
from numpy import single as single
from numpy import uint as uint
from numpy import uint8 as uint8
from numpy import uint16 as uint16
from numpy import uint32 as uint32
from numpy import uint64 as uint64
from numpy import uintp as uintp
from numpy import unsignedinteger as unsignedinteger

from pumice._core import Buffer as _Buffer
from pumice._core import numpy as _compiled
from pumice.numpy import _signatures
from pumice.numpy._extras import __array_namespace_info__ as __array_namespace_info__
from pumice.numpy._extras import asnumpy as asnumpy
from pumice.numpy._extras import errstate as errstate
from pumice.numpy._extras import mgrid as mgrid
from pumice.numpy._extras import ndarray as ndarray
from pumice.numpy._extras import ogrid as ogrid

__array_api_version__ = "2025.12"

_signatures.publish(_compiled, __name__)
for _name in ("to_device", "__dlpack__", "__array_namespace__"):
    _signatures.publish_method(_Buffer, _name)

from pumice._core.numpy import *  # noqa: E402, F403
