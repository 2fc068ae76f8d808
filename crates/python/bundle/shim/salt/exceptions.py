"""The exceptions that custom modules raise and catch."""

from __future__ import annotations


class SaltException(Exception):
    def __init__(self, message: object = "") -> None:
        self.message = self.strerror = str(message)
        super().__init__(self.message)


class CommandExecutionError(SaltException):
    def __init__(self, message: object = "", info: object = None) -> None:
        super().__init__(message)
        self.error = self.strerror_without_changes = self.message
        self.info = info


class SaltInvocationError(SaltException, TypeError): ...


class SaltRenderError(SaltException): ...
