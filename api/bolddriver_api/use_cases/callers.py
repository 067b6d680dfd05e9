"""Says who is calling, and refuses what the scope of their key does not allow.

A team is one owner with several keys, and each key has one of three scopes:

    predict   gets predictions, and learns which inputs a model takes
    read      also sees all that is stored, but for secrets and bundles
    full      also changes it

Any key may upload a table in order to score it. If that key is not `full`, the data set is recorded as the
key's own and is left out of the team's list. It is the only kind that such a key can change or delete, and
the only kind whose rows a `predict` key can reach. So the team's things stay as they are.
"""

from dataclasses import dataclass

from bolddriver_answers.keys import KeyLabel, KeyScope, allows
from bolddriver_store.records import Key
from bolddriver_store.store import Store

from .refusals import ProblemCode, Refusal, blaming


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

    @property
    def limited_key_id(self) -> str | None:
        """The id of a `read` or `predict` key, whose uploads are its own. A `full` key's are the team's."""
        return self.key.id if self.key and not self.has("full") else None

    def has(self, scope: KeyScope) -> bool:
        """Tells whether the caller's key has this scope, or a wider one."""
        return allows(self.scope, scope)

    def require(self, scope: KeyScope, action: str = "This") -> None:
        """Refuses the request with a 403 unless the caller has this scope. `action` begins the message."""
        if not self.has(scope):
            wanted = "`full`" if scope == "full" else f"`{scope}` or `full`"
            detail = f"{action} needs a key with the scope {wanted}, and this key's scope is `{self.scope}`."
            raise Refusal(ProblemCode.FORBIDDEN, detail)

    def require_for_dataset(self, scope: KeyScope, store: Store, dataset_id: str) -> None:
        """Does as `require` does, unless the data set is one that this key has uploaded for itself."""
        if not self.has(scope) and store.datasets.get(self.owner, dataset_id).key_id != self.limited_key_id:
            self.require(scope, "Unless the key has uploaded the data set itself, this")

    def require_rows(self, store: Store, dataset_id: str | None) -> None:
        """Refuses a body whose `dataset_id`, if it has one, names rows that the caller may not see."""
        if dataset_id is not None:
            with blaming("/dataset_id"):
                self.require_for_dataset("read", store, dataset_id)
