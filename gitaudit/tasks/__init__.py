"""Task lists: one file for each format, all read into one model."""

from gitaudit.tasks.load import find_tasks, load_tasks
from gitaudit.tasks.model import Task
from gitaudit.tasks.task_list import TaskList

__all__ = ["Task", "TaskList", "find_tasks", "load_tasks"]
