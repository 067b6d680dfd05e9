"""Says who is calling, and refuses what the scope of their key does not allow.

A team is one owner with several keys, and each key has one of three scopes:

    predict   gets predictions, and learns which inputs a model takes
    read      also sees all that is stored, but for secrets and bundles
    full      also changes it
"""

from dataclasses import dataclass

from bolddriver_answers.keys import KeyLabel, KeyScope, allows
from bolddriver_store.records import Key

from .refusals import ProblemCode, Refusal


@dataclass(frozen=True)
class Caller:
    """The owner for whom a request is made, and the key that it came with."""

    owner: int
    key: Key | None = None
    """The local user has none, and may do everything."""

    @property
    def scope(self) -> KeyScope:
        return self.key.scope if self.key else "full"

    @property
    def label(self) -> KeyLabel | None:
        """What a job or an alias's move records of the key that made it."""
        return KeyLabel(id=self.key.id, name=self.key.name) if self.key else None

    def has(self, scope: KeyScope) -> bool:
        """Tells whether the caller's key has this scope, or a wider one."""
        return allows(self.scope, scope)

    def require(self, scope: KeyScope, action: str = "This") -> None:
        """Refuses the request with a 403 unless the caller has this scope. `action` begins the message."""
        if not self.has(scope):
            wanted = "`full`" if scope == "full" else f"`{scope}` or `full`"
            detail = f"{action} needs a key with the scope {wanted}, and this key's scope is `{self.scope}`."
            raise Refusal(ProblemCode.FORBIDDEN, detail)
