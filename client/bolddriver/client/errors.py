"""What the client raises. Each message is written for the person who will read it."""

import httpx

from bolddriver_answers.aliases import Comparison, Incompatibility, Verdict
from bolddriver_answers.findings import Finding
from bolddriver_answers.work import Work


class BolddriverError(Exception):
    """The base of every error that the client raises.

    Example:
        >>> try:
        ...     client.models.get("mdl_unknown")
        ... except BolddriverError as error:
        ...     print(error.status, error.code)
        404 not_found
    """


class NotInstalled(BolddriverError, ImportError):
    """The call needs a package that the light client does not bring. The message says what to install."""


class BolddriverWarning(UserWarning):
    """The result may mislead. `warnings.simplefilter("error", BolddriverWarning)` makes it an error."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return self.finding.detail


class Unreachable(BolddriverError):
    """No bolddriver service answers at the address."""


class ApiError(BolddriverError):
    """The service refused a request. `errors` maps a JSON Pointer into the request to what is wrong there."""

    def __init__(self, detail: str, status: int, code: str, errors: dict[str, str]) -> None:
        super().__init__(detail, status, code, errors)
        self.detail = detail
        self.status = status
        self.code = code
        self.errors = errors

    def __str__(self) -> str:
        return self.detail

    @staticmethod
    def of(response: httpx.Response) -> "ApiError":
        """Makes the error that suits the service's problem document."""
        problem = response.json()
        errors = {fault["pointer"]: fault["detail"] for fault in problem.get("errors", [])}
        kind = {"not_better": NotBetter, "breaks_callers": BreaksCallers}.get(problem["code"], ApiError)
        error = kind(problem["detail"], response.status_code, problem["code"], errors)
        if isinstance(error, NotBetter):
            error.verdict = Verdict.model_validate(problem)
        if isinstance(error, BreaksCallers):
            error.findings = Incompatibility.model_validate(problem).findings
        return error


class NotBetter(ApiError):
    """A promotion with `if_better_on` was refused. `verdict` has the `comparison` and the findings."""

    verdict: Verdict

    @property
    def comparison(self) -> Comparison:
        return self.verdict.comparison


class BreaksCallers(ApiError):
    """A promotion was refused, because programs that call the alias would fail with the new model.

    `findings` says what would change for them. `force=True` promotes the model all the same.
    """

    findings: list[Finding]


class WorkFailed(BolddriverError):
    """A job, sweep or error surface failed, or someone cancelled or paused it. `work` is its last state."""

    def __init__(self, work: Work) -> None:
        super().__init__(work)
        self.work = work

    def __str__(self) -> str:
        if error := self.work.error:
            return f"{self.work.id} failed ({error.code}). {error.detail}"
        return f"{self.work.id} was {self.work.status}."
