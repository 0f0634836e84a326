"""What the author of a task writes against: `Task`, `World` and its views."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["views"])[0]  # for the names in the API reference
