"""The guards that compare a commit with those in the ledger: an older commit, a stale branch, a renamed owner."""

from dataclasses import dataclass

from renderer.errors import Where, counted, first_few
from renderer.fragments.git import Commit
from renderer.fragments.history import changes_lacking, folders_by_owner, naming_commit
from renderer.pfsense.changes import Change
from renderer.pusher.ledger import Ledger, OwnerLedger
from renderer.pusher.model import moment


@dataclass(frozen=True)
class Lineage:
    """An owner's commit and the changes that it plans. `last` is None before the owner's first apply."""

    commit: Commit
    owner: str
    last: OwnerLedger | None
    changes: list[Change]
    refusals: Where
    warnings: Where

    def guard_older(self) -> None:
        """Refuse a commit from before the one last applied, or from a branch that would undo what that one did."""
        commit, last = self.commit, self.last
        if not (self.changes and last and last.commit) or commit.descends_from(last.commit):
            return
        applied = f"{last.commit[:12]} of {moment(last.time)}, which was applied last"
        altered = {change.name for change in self.changes if change.alters_service}
        if commit.is_older_than(last.commit, last.time):
            self.refusals.error(
                f"commit {commit.id[:12]} is older than {applied}. To roll back on purpose, use --allow-older."
            )
        elif undone := changes_lacking(commit, last.commit, self.owner, altered):
            self.refusals.error(
                f"commit {commit.id[:12]} does not descend from {applied}, and would undo its changes to "
                f"{first_few(undone)}. Merge that commit or rebase on it. To undo them on purpose, use --allow-older."
            )

    def guard_renamed(self, ledger: Ledger) -> None:
        """Refuse to leave behind the entries of an owner whose fragments this folder used to hold.

        Two cases only warn: a known owner's plan with no changes, and an owner whose own folder is gone.
        """
        for other, owned in ledger.items():
            if other == self.owner or not owned.entries or not self._has_ended(other, owned):
                continue
            stranded = (
                f"It has {counted(len(owned.entries), 'entry')} on the firewall, which would stay and could win over "
                f"ours. If {other} was renamed to {self.owner}, use --take-over {other}."
            )
            if self.commit.folder in folders_by_owner(self.commit, owned.commit)[other]:
                report = self.refusals.error if self.changes or not self.last else self.warnings.warn
                report(
                    f"this folder belonged to the owner {other!r} in commit {owned.commit[:12]}. {stranded} "
                    "If they are two clusters, give each an `output` folder of its own."
                )
            elif not self.last:
                self.warnings.warn(f"the fragments of the owner {other!r} are no longer in this branch. {stranded}")

    def _has_ended(self, other: str, owned: OwnerLedger) -> bool:
        """Whether another owner was last applied from our history, and has no folder of its own any more.

        For a known owner, only the history from before it got its name counts: the rest was merged from another branch.
        """
        commit = self.commit
        if not commit.descends_from(owned.commit) or set(folders_by_owner(commit, commit.id)[other]) - {commit.folder}:
            return False
        return not self.last or naming_commit(commit).descends_from(owned.commit)
