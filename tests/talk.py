"""Short ways to talk to the offline model."""

from langchain.agents import create_agent
from langchain.messages import AIMessage, HumanMessage, SystemMessage

from coursekit.offline.model import OfflineModel


def ask(system, question, *history, tools=(), **kwargs):
    model = OfflineModel(**kwargs)
    model = model.bind_tools(tools) if tools else model
    return model.invoke([SystemMessage(system), *history, HumanMessage(question)])


def turns(*texts):
    return [(AIMessage if n % 2 else HumanMessage)(text) for n, text in enumerate(texts)]


def simulation(answer):
    return answer.response_metadata["simulation"]


def run(question, tools, system=None):
    """Return an agent's calls, step by step, and its last answer."""
    agent = create_agent(OfflineModel(), tools, system_prompt=system)
    messages = agent.invoke({"messages": question})["messages"]
    steps = [m.tool_calls for m in messages if getattr(m, "tool_calls", None)]
    return [[(call["name"], call["args"]) for call in step] for step in steps], messages[-1]
