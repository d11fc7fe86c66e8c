"""What readers are asked for. Whatever differs between a page's text and an answer is a method of its `Task`."""

from ce_core.agreement.tasks.answer import AnswerTask
from ce_core.agreement.tasks.task import Task
from ce_core.agreement.tasks.text import TextTask
from ce_core.model.errors import ConfigurationError

__all__ = ["ANSWER", "TEXT", "Task", "task_for", "task_named"]

TEXT, ANSWER = TextTask(), AnswerTask()


def task_named(name: str) -> Task:
    tasks: dict[str, Task] = {task.name: task for task in (TEXT, ANSWER)}
    if not isinstance(name, str) or name not in tasks:
        raise ConfigurationError(f"task must be one of {', '.join(tasks)}, not {name!r}")
    return tasks[name]


def task_for(question: str | None) -> Task:
    return ANSWER if question else TEXT
