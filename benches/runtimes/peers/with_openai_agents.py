"""Usage: with_openai_agents.py openai GOAL"""

import sys

from agents import (
    Agent,
    ModelSettings,
    Runner,
    function_tool,
    set_default_openai_api,
    set_tracing_disabled,
)
from tools import INSTRUCTIONS, TOOLS

set_tracing_disabled(True)
set_default_openai_api("chat_completions")
agent = Agent(
    name="agent",
    model="gpt-5.5",
    instructions=INSTRUCTIONS,
    tools=[function_tool(tool) for tool in TOOLS],
    model_settings=ModelSettings(max_tokens=4096),
)
print(Runner.run_sync(agent, sys.argv[2], max_turns=100).final_output)
