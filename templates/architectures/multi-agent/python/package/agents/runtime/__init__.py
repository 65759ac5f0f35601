"""The one way from the team to the tool loop and the model."""

from .runner import AgentRunner, LoopRunner, OpenRunner, connect, without_model

__all__ = ["AgentRunner", "LoopRunner", "OpenRunner", "connect", "without_model"]
