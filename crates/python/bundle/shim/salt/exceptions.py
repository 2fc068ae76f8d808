"""The exceptions that custom modules raise and catch."""

from __future__ import annotations


def get_error_message(error: BaseException) -> object:
    return next(iter(error.args), "")


class SaltException(Exception):
    def __init__(self, message: object = "") -> None:
        self.message = self.strerror = str(message)
        super().__init__(self.message)


class CommandExecutionError(SaltException):
    def __init__(self, message: object = "", info: object = None) -> None:
        self.error = self.strerror_without_changes = str(message)
        self.info = info
        if info:
            from ._support import built_in

            sentence = self.error if self.error.endswith((".", "?", "!")) else self.error + "."
            details = built_in("slsutil.serialize")("yaml", info, default_flow_style=False)
            message = f"{sentence} Additional info follows:\n\n{details}"
        super().__init__(message)


class SaltRenderError(SaltException):
    def __init__(self, message: object, line_num: int | None = None, *args: object, **kwargs: object) -> None:
        self.error, self.line_num = str(message), line_num
        super().__init__(f"{message}; line {line_num}" if line_num else message)


class SaltInvocationError(SaltException, TypeError): ...


class AuthenticationError(SaltException): ...


class AuthorizationError(SaltException): ...


class CommandNotFoundError(SaltException): ...


class FileLockError(SaltException): ...


class LoaderError(SaltException): ...


class MinionError(SaltException): ...


class PkgParseError(SaltException): ...


class SaltCacheError(SaltException): ...


class SaltClientError(SaltException): ...


class SaltCloudException(SaltException): ...


class SaltConfigurationError(SaltException): ...


class SaltMasterError(SaltException): ...


class SaltReqTimeoutError(SaltException): ...


class SaltRunnerError(SaltException): ...


class TemplateError(SaltException): ...


class TimedProcTimeoutError(SaltException): ...


class TimeoutError(SaltException): ...


class ArgumentValueError(CommandExecutionError): ...


class CheckError(CommandExecutionError): ...


class InvalidConfigError(CommandExecutionError): ...


class InvalidEntityError(CommandExecutionError): ...


class SaltCloudConfigError(SaltCloudException): ...


class SaltSystemExit(SystemExit): ...


class EauthAuthenticationError(SaltException): ...


class FileserverConfigError(SaltException): ...


class NotImplemented(SaltException): ...


class SaltClientTimeout(SaltException): ...


class SaltDeserializationError(SaltException): ...


class SaltWheelError(SaltException): ...


class TokenAuthenticationError(SaltException): ...
