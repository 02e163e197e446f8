"""The guards that compare a commit with those in the ledger: an older commit, a stale branch, a renamed owner."""

from dataclasses import dataclass, replace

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

    def guard_taken_over(self, others: Ledger) -> None:
        """Hold this commit to the last ones of the owners that it takes over, where they share its history."""
        for other, owned in others.items():
            if other != self.owner and self.commit.merge_base(owned.commit):
                replace(self, owner=other, last=owned).guard_older()

    def stays_behind(self, left_out: set[str]) -> bool:
        """Whether these entries keep changes of the last commit applied that this one lacks."""
        commit, last = self.commit, self.last
        if not (self.changes and left_out and last and last.commit) or commit.descends_from(last.commit):
            return False
        return bool(changes_lacking(commit, last.commit, self.owner, left_out))

    def guard_renamed(self, ledger: Ledger) -> None:
        """Refuse to leave behind the entries of an owner whose fragments this folder used to hold.

        An owner that may live on elsewhere, in a moved folder or on another branch, gets a warning at our first apply.
        """
        for other, owned in ledger.items():
            base = self.commit.merge_base(owned.commit) if other != self.owner and owned.entries else ""
            if not base or self._lives_on(other, owned):
                continue
            stranded = (
                f"It has {counted(len(owned.entries), 'entry')} on the firewall, which would stay and could win over "
                f"ours. If {other} was renamed to {self.owner}, use --take-over {other}."
            )
            folders = folders_by_owner(self.commit, base)[other]
            if base == owned.commit and self.commit.folder in folders:
                report = self.refusals.error if self.changes or not self.last else self.warnings.warn
                report(
                    f"this folder belonged to the owner {other!r} in commit {base[:12]}. {stranded} "
                    "If they are two clusters, give each an `output` folder of its own."
                )
            elif folders and not self.last:
                self.warnings.warn(f"the fragments of the owner {other!r} are no longer in this branch. {stranded}")

    def _lives_on(self, other: str, owned: OwnerLedger) -> bool:
        """Whether another owner has a folder of its own, or has been applied from another branch beside ours."""
        if set(folders_by_owner(self.commit, self.commit.id)[other]) - {self.commit.folder}:
            return True
        return bool(self.last) and not naming_commit(self.commit).descends_from(owned.commit)
