from .worker import WORKER

__all__ = ["WORKER"]
