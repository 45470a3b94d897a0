"""`actrec teach`: teaches and corrects a running node."""

import logging
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Optional

import typer

from actrec_ros.cli.options import EitherHandOption
from actrec_ros.cli.terminal import print_lines
from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import IDLE, normalize_action_name

if TYPE_CHECKING:
    from actrec_ros.nodes.tools.teaching_client import TeachingClient

_USAGE = (
    "give NAME to teach, NAME --forget, NAME --correct EVENT_ID, --labels FILE, "
    "--undo CORRECTION_ID, or --list."
)

_log = logging.getLogger(__name__)


def teach_node(
    name: Annotated[
        Optional[str],
        typer.Argument(help="The action to teach or forget, or an event's right one."),
    ] = None,
    repetitions: Annotated[int, typer.Option(min=1, max=20, help="How many to record.")] = 3,
    rest: Annotated[
        float, typer.Option(min=0, max=120, help="Seconds of doing nothing to record first.")
    ] = 4,
    countdown: Annotated[int, typer.Option(min=0, help="Seconds to get into view.")] = 5,
    node: Annotated[str, typer.Option(help="Part of the node's name, if several run.")] = "",
    person: Annotated[str, typer.Option(help="The teacher's id; else who moves most.")] = "",
    either_hand: EitherHandOption = False,
    list_all: Annotated[
        bool, typer.Option("--list", help="List the known actions and the corrections.")
    ] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Forget the action.")] = False,
    correct: Annotated[
        Optional[int],
        typer.Option(
            min=1,
            max=2**32 - 1,
            metavar="EVENT_ID",
            help="This recent event was NAME; idle marks a false alarm.",
        ),
    ] = None,
    labels: Annotated[
        Optional[Path],
        typer.Option(help="A labels file to learn, such as a review's verdicts.csv."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Keep a correction that would cost true falls.")
    ] = False,
    undo: Annotated[
        Optional[str], typer.Option(metavar="CORRECTION_ID", help="Take a correction back.")
    ] = None,
) -> None:
    """Teach a running node an action, correct its events, or list or remove what it has learnt."""
    task_count = sum(task is not None for task in (name, labels, undo)) + list_all
    if task_count != 1 or forget + (correct is not None) > (name is not None):
        raise InputError(_USAGE, ErrorCode.INVALID_ARGUMENT)

    from actrec_ros.nodes.tools.session import open_command_node
    from actrec_ros.nodes.tools.teaching_client import TeachingClient

    with open_command_node("actrec_teach") as command_node:
        client = TeachingClient(command_node, node)
        if labels is not None:
            print_lines(client.call("labels", path=str(labels.resolve()), force=force).message)
        elif undo is not None:
            print_lines(client.call("undo", correction_id=undo).message)
        elif name is None:
            _print_learnt(client)
        elif forget:
            print_lines(client.call("forget", action=name).message)
        elif correct is not None:
            print_lines(client.call("correct", event_id=correct, label=name, force=force).message)
        else:
            try:
                client.call("start", action=name)  # An invalid name fails before anyone has moved.
                print_lines(
                    f"Teaching {client.name}. Get into view, and stand or sit as you will for the "
                    "action."
                )
                _count_down(countdown)
                if normalize_action_name(name) == IDLE:
                    _teach_idle(client, person, rest)
                else:
                    _record_rest(client, person, rest)
                    service = "start_either_hand" if either_hand else "start"
                    client.call(service, action=name, person_id=person)
                    _record_repetitions(client, name, repetitions, countdown)
            except (KeyboardInterrupt, EOFError):
                client.call("cancel")
                raise KeyboardInterrupt from None


def _print_learnt(client: "TeachingClient") -> None:
    known = client.call("list")
    for action, count in zip(known.actions, known.taught_examples, strict=True):
        print_lines(f"{action}: {count} taught examples" if count else action)
    corrections = client.call("corrections")
    for correction_id, predicted, label in zip(
        corrections.correction_ids, corrections.predicted_labels, corrections.labels, strict=True
    ):
        verdict = "was right" if label == predicted else f"was {label}"
        print_lines(f"correction {correction_id}: {predicted} {verdict}")
    print_lines(f"{client.name} keeps examples in {known.data_folder}")


# The bell in the prompts below is for a teacher who cannot see the screen.
def _teach_idle(client: "TeachingClient", person: str, duration_s: float) -> None:
    print_lines(f"Do what should raise no event, for {duration_s:g} s.", ring_bell=True)
    client.call("start", action=IDLE, person_id=person)
    client.call("finish", wait_s=float(duration_s))
    print_lines("Learnt.", ring_bell=True)


def _record_rest(client: "TeachingClient", person: str, duration_s: float) -> None:
    """Record an `idle` take, which the node keeps only together with the next take."""
    if duration_s:
        print_lines(f"Do nothing for {duration_s:g} s.", ring_bell=True)
        client.call("start", action=IDLE, person_id=person)
        client.call("review", wait_s=float(duration_s))


def _record_repetitions(client: "TeachingClient", name: str, count: int, countdown_s: int) -> None:
    """Prompt through a take that has been started; ask before keeping one that collides."""
    print_lines(f"Next: {name!r} {count} times. After each, go back to rest and wait a second.")
    _count_down(min(countdown_s, 3))
    print_lines("Go!", ring_bell=True)
    review = client.call("review", repetitions=count, wait_s=10.0 + 6 * count)
    if review.confusable_actions:
        log_warning(_log, ErrorCode.ACTION_COLLISION, "%s", review.message)
        if sys.stdin.isatty() and not input("\aKeep it? [y/N] ").lower().startswith("y"):
            client.call("cancel")
            print_lines(f"{name!r} was not kept. Try a motion that differs more.")
            return
    print_lines(client.call("keep").message, ring_bell=True)


def _count_down(seconds: int) -> None:
    for remaining_s in range(seconds, 0, -1):
        print_lines(f"  {remaining_s}")
        time.sleep(1)
