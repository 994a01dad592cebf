"""Leaves a run's private files in a repository, as the loop would, from captured streams."""

from pathlib import Path

from gitaudit.agents.events import Event
from gitaudit.runs import folders
from gitaudit.runs.events import EventLog
from gitaudit.transcripts.format import STREAM_FILE
from gitaudit.transcripts.pattern import Pattern
from gitaudit.transcripts.search import Search
from gitaudit.transcripts.stored import StoredTranscript
from gitaudit.transcripts.writer import TranscriptWriter
from tests.support.captures import INDEX, capture


class StreamRecorder(TranscriptWriter):
    """Also keeps the raw stream, as the tee process does in a run."""

    def __init__(self, folder, agent):
        super().__init__(folder, agent)
        self._stream = Path(folder, STREAM_FILE)

    def feed(self, data):
        with self._stream.open("ab") as stream:
            stream.write(data)
        return super().feed(data)


def leave_run(common_dir, agent, *iterations):
    """Each iteration is (task, status, the name of one of that agent's captures)."""
    run = folders.create_run(str(common_dir))
    with EventLog(folders.run_folder(str(common_dir), run)) as events:
        events.emit("run_started", run=run, agent=agent)
        for number, (task, status, case) in enumerate(iterations, 1):
            events.emit("iteration_started", iteration=number, task=task, title="Greet")
            folder = folders.create_iteration(str(common_dir), run, number)
            with StreamRecorder(folder, agent) as writer:
                writer.add(Event("prompt", f"Your task is {task}."))
                writer.feed(capture(f"{agent}/{case}"))
                writer.finish(INDEX[f"{agent}/{case}"]["exit"])
            events.emit("iteration_ended", iteration=number, task=task, status=status)
    return run


def written(folder, agent="command", data=b"", events=(), exit_code=0, stderr=""):
    with StreamRecorder(folder, agent) as writer:
        for event in events:
            writer.add(event)
        writer.feed(data)
        writer.finish(exit_code, stderr)
    return StoredTranscript(str(folder), "run", 1)


def found(transcript, pattern, context=0, **options):
    search = Search(Pattern(pattern, **options), context=context)
    return [line for each in search.worth_reading([transcript]) for line in search.lines(each)]
