"""One rough count of tokens, for the offline model and for `trace`."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.messages.utils import count_tokens_approximately

from coursekit.base.text import as_json

# LangChain's default of 4 is for English; Russian text takes more tokens.
CHARS_PER_TOKEN = 3


def estimate(messages: Sequence[BaseMessage | str], tools: Sequence[dict[str, Any]] = ()) -> int:
    # Tools are dumped here: LangChain would count each Russian letter as a six-character escape.
    schemas = [as_json(tool) for tool in tools]
    return count_tokens_approximately([*messages, *schemas], chars_per_token=CHARS_PER_TOKEN)
