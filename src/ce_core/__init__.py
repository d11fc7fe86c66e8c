"""OCR that knows when it is wrong.

The public names are those in `__init__.pyi`. Each loads on first use, which keeps start-up quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
