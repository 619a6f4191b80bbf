"""Where released versions start the keeper. A supervisor that runs during an upgrade still uses this path."""

import os
import runpy

if __name__ == "__main__":
    runpy.run_path(os.path.join(os.path.dirname(__file__), "..", "execution", "keeper.py"), run_name="__main__")
