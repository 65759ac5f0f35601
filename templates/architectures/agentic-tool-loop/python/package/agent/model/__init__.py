"""The way to a model, and the only user of the HTTP client."""

from ..messages import Reply
from .offline import Offline
from .scripted import Scripted
from .types import Model, ModelError, Request, Response

__all__ = ["Model", "ModelError", "Offline", "Reply", "Request", "Response", "Scripted"]
