"""Which worker gets which task."""

from pathlib import Path
from random import Random

from ruleproof.runner.workers.schedule import Schedule


def schedule_of(files):
    return Schedule([(print, (Path(file), k)) for k, file in enumerate(files)])


def test_a_worker_keeps_to_its_file_and_then_takes_the_far_half_of_another():
    schedule = schedule_of("aaaaabb")
    assert [schedule.take(worker) for worker in "xyyyxyx"] == [0, 5, 6, 3, 1, 4, 2]
    assert not schedule


def test_each_task_is_given_once_whichever_workers_end():
    for seed in range(50):
        random, given = Random(seed), []
        schedule = schedule_of(random.choices("aab", k=20))
        while schedule:
            given.append(schedule.take(worker := random.randrange(3)))
            if random.random() < 0.3:
                schedule.release(worker, given.pop() if random.random() < 0.5 else None)
        assert sorted(given) == list(range(20))
