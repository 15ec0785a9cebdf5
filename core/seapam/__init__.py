"""Marine passive acoustic monitoring: the Python API, and what a plugin declares.

`__init__.pyi` lists the names. Each is imported when first used, so that a command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
