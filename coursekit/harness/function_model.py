"""A model whose answers a command decides, to see what a script does with them."""

from collections.abc import Callable

from langchain_core.messages import AIMessage
from pydantic import Field

from coursekit.offline.chat_model import LocalChatModel
from coursekit.offline.request import Request


class FunctionModel(LocalChatModel):
    function: Callable[[Request], AIMessage] = Field(exclude=True)

    def answer(self, request: Request) -> AIMessage:
        return self.function(request)
