"""Makes `reproof.guest` importable from a folder that holds nothing else.

The harness's own site-packages must stay off a repro's path, or its dependencies would join the experiment.
"""

import os

__path__ = [os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))]
