"""The one way from the team to the tool loop and its models."""

from .runner import AgentRunner, OpenRunner, connect_team

__all__ = ["AgentRunner", "OpenRunner", "connect_team"]
