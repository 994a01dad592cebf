"""Task lists: one file for each format, all read into one model."""

from gitaudit.tasks.find import find_tasks
from gitaudit.tasks.load import load_tasks
from gitaudit.tasks.model import Task
from gitaudit.tasks.task_list import TaskList

__all__ = ["Task", "TaskList", "find_tasks", "load_tasks"]
