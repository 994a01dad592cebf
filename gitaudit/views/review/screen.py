"""The review in a terminal: one screen for each task, and one key to decide it."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from gitaudit.git.repo import Repo
from gitaudit.history.decisions import Choice
from gitaudit.loop.review.dependants import Dependant, kept_dependants
from gitaudit.loop.review.draft import Draft
from gitaudit.loop.review.work import TaskWork
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, listed, one_line
from gitaudit.views.explorer.core.pager import wrapped
from gitaudit.views.explorer.core.prompt import Prompt
from gitaudit.views.formatting import diff_size, dotted
from gitaudit.views.review.page import is_file_start, task_page
from gitaudit.views.review.summary import CHOICE_COLOURS, finding_lines, known_cost

_HINTS = "a accept  r redo  d drop  ← → task  ↑ ↓ Space scroll  ] [ file  q leave"
_LAST_HINTS = "Enter finish  ← back  q leave, with the decisions saved"


class ReviewScreen:
    """The state of the screen. It takes keys and gives lines, and knows of no terminal."""

    def __init__(self, repo: Repo, draft: Draft, on_finish: str) -> None:
        """`on_finish` says what finishing will do."""
        self._repo = repo
        self._draft = draft
        self._on_finish = on_finish
        self._tasks = draft.work.tasks
        self._position = self._next_undecided(-1)
        """An index of the tasks. One past the last is the summary."""
        self._pages: dict[tuple[int, int], list[Text]] = {}
        self._lines: list[Text] = []
        self._top = 0
        self._height = 1
        self._message: list[str] = []
        self._confirm: Callable[[], None] | None = None
        self.prompt: Prompt | None = None
        self.is_over = False
        self.wants_to_finish = False

    def press(self, key: str) -> None:
        confirm = self._confirm
        self._confirm = None
        self._message = []
        try:
            if key == "ctrl+c":
                self.is_over = True
            elif self.prompt:
                self._type(self.prompt, key)
            elif confirm:
                if key == "y":
                    confirm()
            elif action := self._actions().get(key):
                action()
        except GitauditError as error:
            self._message = [f"{error.message}. {error.hint}"]

    def draw(self, width: int, height: int) -> list[Text]:
        notices = [Text(one_line(line), "bold yellow") for line in self._message]
        foot = [*wrapped(notices, width), self._bottom_line(width)]
        self._height = max(height - len(foot) - 2, 1)
        self._lines = self._page(width)
        self._top = max(min(self._top, len(self._lines) - self._height), 0)
        body = self._lines[self._top : self._top + self._height]
        padding = [Text()] * (self._height - len(body))
        return [*self._heading(width), *body, *padding, *foot]

    @property
    def _task(self) -> TaskWork | None:
        return self._tasks[self._position] if self._position < len(self._tasks) else None

    def _actions(self) -> dict[str, Callable[[], None]]:
        actions: dict[str, Callable[[], None]] = {
            "q escape": self._leave,
            "right l J tab": partial(self._go_to, self._position + 1),
            "left h K shift+tab": partial(self._go_to, self._position - 1),
            "down j": partial(self._scroll, 1),
            "up k": partial(self._scroll, -1),
            "space pagedown": partial(self._scroll, self._height),
            "b pageup": partial(self._scroll, -self._height),
            "g home": partial(self._scroll, -len(self._lines)),
            "G end": partial(self._scroll, len(self._lines)),
            "]": partial(self._to_file, 1),
            "[": partial(self._to_file, -1),
        }
        if task := self._task:
            actions["a"] = partial(self._decide, task, "accept", [])
            actions["r"] = partial(self._undo, task, "redo")
            actions["d"] = partial(self._undo, task, "drop")
        else:
            actions["enter"] = self._finish
        return {key: action for keys, action in actions.items() for key in keys.split()}

    def _type(self, prompt: Prompt, key: str) -> None:
        if key in ("enter", "escape"):
            self.prompt = None
            if key == "enter":
                prompt.submit(prompt.text)
        elif key == "space" or len(key) == 1:
            prompt.insert(" " if key == "space" else key)
        else:
            prompt.edit(key)

    def _undo(self, task: TaskWork, choice: Choice) -> None:
        """Redo or drop a task, after saying which later tasks build on it."""
        dependants = kept_dependants(self._repo, self._draft, task)
        with_it = [each for each in dependants if each.inseparable]
        decide = partial(self._decide, task, choice, with_it)

        def go_on() -> None:
            if choice == "redo":
                self.prompt = Prompt(f"Note for the next attempt at {task.id}: ", decide)
            else:
                decide()

        if not dependants:
            go_on()
            return
        also = f", and redo {listed([each.task.id for each in with_it])}" if with_it else ""
        question = f"Press y to {choice} {task.id}{also}; any other key goes back."
        self._message = [*(f"{each}." for each in dependants[:5]), question]
        self._confirm = go_on

    def _decide(
        self, task: TaskWork, choice: Choice, with_it: list[Dependant], note: str = ""
    ) -> None:
        self._draft.decide(task, choice, note)
        for each in with_it:
            self._draft.decide(each.task, "redo", f"It built on {task.id}, which was undone.")
        self._go_to(self._next_undecided(self._position))

    def _next_undecided(self, after: int) -> int:
        undecided = [self._tasks.index(task) for task in self._draft.undecided]
        later = (position for position in undecided if position > after)
        return next(later, undecided[0] if undecided else len(self._tasks))

    def _go_to(self, position: int) -> None:
        self._position = max(min(position, len(self._tasks)), 0)
        self._top = 0

    def _scroll(self, lines: int) -> None:
        self._top = max(min(self._top + lines, len(self._lines) - self._height), 0)

    def _to_file(self, step: int) -> None:
        indexes = range(self._top + step, len(self._lines) if step > 0 else -1, step)
        self._top = next((each for each in indexes if is_file_start(self._lines[each])), self._top)

    def _leave(self) -> None:
        self.is_over = True

    def _finish(self) -> None:
        if self._draft.undecided:
            self._go_to(self._next_undecided(-1))
        else:
            self.is_over = self.wants_to_finish = True

    def _page(self, width: int) -> list[Text]:
        if not (task := self._task):
            return list(wrapped(self._summary(), width))
        key = (self._position, width)
        if key not in self._pages:
            self._pages[key] = list(wrapped(task_page(self._repo, task), width))
        return self._pages[key]

    def _summary(self) -> list[Text]:
        work = self._draft.work
        lines = []
        for task in self._tasks:
            state = self._state(task)
            state.align("left", 12)
            lines.append(Text.assemble(state, one_line(f"{task.id}: {task.task.title}")))
            if not (decision := self._draft.decision(task)):  # its screen may have been skipped
                lines += [Text(f"{'':12}{line}", "yellow") for line in finding_lines(task)]
            elif decision.note:
                lines.append(Text(f"{'':12}{one_line(decision.note)}", "dim"))
        lines += [Text(f"! {one_line(item.message)}", "yellow") for item in work.findings]
        for commit in map(self._repo.objects.commit, work.other_commits):
            about = f"{commit.id[:8]} by {commit.author.name}: {commit.subject}"
            lines.append(Text(f"Also on the branch: {one_line(about)}"))
        left = counted(len(self._draft.undecided), "task")
        ending = f"{left} to go." if self._draft.undecided else f"Enter {self._on_finish}."
        return [*lines, Text(), Text(one_line(ending), "bold")]

    def _state(self, task: TaskWork) -> Text:
        if decision := self._draft.decision(task):
            return Text(decision.choice, CHOICE_COLOURS[decision.choice])
        return Text("undecided" if task.landed else "not landed", "dim")

    def _heading(self, width: int) -> list[Text]:
        name = self._draft.work.name
        if task := self._task:
            title = Text(one_line(f"{task.id}: {task.task.title}"), "bold")
            facts = dotted(
                f"{self._position + 1} of {len(self._tasks)} on {name}",
                counted(len(task.attempts), "attempt"),
                task.last.diff and task.landed and diff_size(task.last.diff),
                known_cost(task),
            )
            below = Text.assemble(self._state(task), (f" · {one_line(facts)} ", "dim"))
        else:
            title = Text(one_line(f"Review of {name}"), "bold")
            below = Text()
        below.append("─" * max(width - below.cell_len, 0), "dim")
        title.truncate(width, overflow="ellipsis")
        return [title, below]

    def _bottom_line(self, width: int) -> Text:
        if self.prompt:
            return self.prompt.line(width)
        hidden = len(self._page(width)) - self._top - self._height
        more = "  ↓ more" if hidden > 0 else ""
        line = Text((_HINTS if self._task else _LAST_HINTS) + more, "reverse")
        line.truncate(width, overflow="ellipsis", pad=True)
        return line
