"""Everything below `course_model.build_model`.

The console is set up on import, before LangChain loads, so that a failure of that import
is explained too.
"""

from coursekit.base import process

process.install()
