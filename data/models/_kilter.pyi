# The primitives of src/imports/models/*_primitives.cpp, and the facts that src/imports/models/system.cpp describes.
# Any of them may give an unknown, which is why the models are typed so loosely.
from typing import Any as Any

def __getattr__(name: str) -> Any: ...
