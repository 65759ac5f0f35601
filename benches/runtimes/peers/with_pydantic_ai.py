"""Usage: with_pydantic_ai.py anthropic|openai GOAL"""

import sys

from pydantic_ai import Agent
from tools import INSTRUCTIONS, TOOLS

MODELS = {"anthropic": "anthropic:claude-sonnet-5-6", "openai": "openai-chat:gpt-5.5"}

provider, goal = sys.argv[1:]
agent = Agent(
    MODELS[provider],
    instructions=INSTRUCTIONS,
    tools=TOOLS,
    model_settings={"max_tokens": 4096},
)
print(agent.run_sync(goal).output)
