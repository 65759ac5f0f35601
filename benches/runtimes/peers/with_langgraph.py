"""Usage: with_langgraph.py openai GOAL, with STORE naming a SQLite file."""

import os
import sys
from datetime import UTC, datetime

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from tools import INSTRUCTIONS, TOOLS


# This checkpointer works only with tools that are not async.
def current_time() -> str:
    """The current date and time in UTC."""
    return datetime.now(UTC).isoformat()


model = ChatOpenAI(model="gpt-5.5", max_tokens=4096, use_responses_api=False)
with SqliteSaver.from_conn_string(os.environ["STORE"]) as saver:
    tools = [current_time, *TOOLS[1:]]
    agent = create_agent(model, tools, system_prompt=INSTRUCTIONS, checkpointer=saver)
    config = {"configurable": {"thread_id": "run"}, "recursion_limit": 1000}
    state = agent.invoke({"messages": [("user", sys.argv[2])]}, config)
print(state["messages"][-1].content)
