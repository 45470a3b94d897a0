"""The teaching and correction services of a node that runs a recogniser."""

import logging
import os
import tempfile
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Generic

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.tracks import FrameT
from actrec_ros.io.evidence.writer import EvidenceWriter
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.nodes.base.logs import RosLogHandler, log_exception, to_input_error
from actrec_ros.srv import (
    CorrectEvent,
    FinishTake,
    ForgetAction,
    ListActions,
    ListCorrections,
    StartTake,
    TeachLabels,
    UndoCorrection,
)
from actrec_ros.teaching.corrections import make_correction
from actrec_ros.teaching.teacher import Teacher

logger = logging.getLogger(__name__)


def get_data_directory(node: Node, configured: str) -> Path:
    """Return the `configured` directory, or if that is empty the node's own under `ROS_HOME`."""
    ros_home = Path(os.environ.get("ROS_HOME") or "~/.ros")
    default = ros_home / "actrec" / str(node.get_fully_qualified_name()).lstrip("/")
    return (Path(configured) if configured else default).expanduser().absolute()


class _ServiceThread:
    """A hidden node that is served by a thread of its own."""

    def __init__(self, owner: Node, name: str) -> None:
        self.node = Node(
            f"_{owner.get_name()}_{name}",
            namespace=owner.get_namespace(),
            context=owner.context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=owner.context)
        self._executor.add_node(self.node)
        self._is_closing = threading.Event()
        self._wake_guard = self.node.create_guard_condition(lambda: None)
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)

    def start(self) -> None:
        """Start answering requests."""
        self._thread.start()

    def close(self) -> None:
        """Wait for the current request to finish, and withdraw the services."""
        self._is_closing.set()
        self._wake_guard.trigger()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()

    def _serve(self) -> None:
        while not self._is_closing.is_set():
            try:
                self._executor.spin_once()
            except Exception as error:  # One failed request must not end the other services.
                log_exception(logger, error)


class TeachingServer(Generic[FrameT]):
    """Offers `teacher` as `~/teach/...` and the correction services, and `~/reload_model`.

    Requests that may block or train have one thread, and the rest another. Frames therefore never
    wait for training, and a take can be cancelled while it is being finished.
    """

    def __init__(
        self,
        node: Node,
        log: RosLogHandler,
        teacher: Teacher[FrameT],
        evidence: EvidenceWriter,
        reload_model: Callable[[], str],
    ) -> None:
        self._log = log
        self._teacher = teacher
        self._evidence = evidence
        fast = _ServiceThread(node, "teaching")
        slow = _ServiceThread(node, "learning")
        self._threads = (fast, slow)
        prefix = node.get_fully_qualified_name()
        fast.node.create_service(ListActions, f"{prefix}/teach/list", self._list_actions)
        fast.node.create_service(
            ListCorrections, f"{prefix}/list_corrections", self._list_corrections
        )
        for thread, service_type, name, handler in (
            (fast, StartTake, "teach/start", partial(self._start_take, False)),
            (fast, StartTake, "teach/start_either_hand", partial(self._start_take, True)),
            (fast, Trigger, "teach/cancel", self._cancel_take),
            (slow, FinishTake, "teach/finish", partial(self._end_take, True)),
            (slow, FinishTake, "teach/review", partial(self._end_take, False)),
            (slow, Trigger, "teach/keep", lambda *_: teacher.keep().describe_result()),
            (slow, ForgetAction, "teach/forget", self._forget_action),
            (slow, TeachLabels, "teach/labels", self._teach_labels),
            (slow, CorrectEvent, "correct_event", self._correct_event),
            (slow, UndoCorrection, "undo_correction", self._undo_correction),
            (slow, Trigger, "reload_model", lambda *_: reload_model()),
        ):
            callback = partial(self._handle_request, handler)
            thread.node.create_service(service_type, f"{prefix}/{name}", callback)
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Discard a running take, wait for any training, and withdraw the services."""
        for thread in self._threads:
            thread.close()
            self._teacher.cancel()

    def _handle_request(
        self,
        handler: Callable[[Trigger.Request, Trigger.Response], str],
        request: Trigger.Request,
        response: Trigger.Response,
    ) -> Trigger.Response:
        """Fill `success` and `message`, which these services all have, as `Trigger` does."""
        try:
            response.message = handler(request, response)
            response.success = True
            self._log.log_info(response.message)
        except Exception as error:  # The client waits for a response, whatever the error is.
            response.message = str(to_input_error(error))
            log_exception(logger, error, prefix="Teaching failed: ")
        return response

    def _start_take(
        self, either_hand: bool, request: StartTake.Request, _: StartTake.Response
    ) -> str:
        return f"Recording {self._teacher.start(request.action, request.person_id, either_hand)!r}."

    def _end_take(
        self, should_keep: bool, request: FinishTake.Request, response: FinishTake.Response
    ) -> str:
        end_take = self._teacher.finish if should_keep else self._teacher.review
        review = end_take(request.repetitions, request.wait_s)
        response.repetitions = review.repetitions
        response.confusable_actions = [collision.action for collision in review.collisions]
        response.confusable_shares = [collision.fraction for collision in review.collisions]
        summary = review.describe_result() if should_keep else review.describe_take()
        return " ".join([summary, *review.format_warnings()])

    def _cancel_take(self, *_: object) -> str:
        self._teacher.cancel()
        return "No take is running now."

    def _forget_action(self, request: ForgetAction.Request, _: ForgetAction.Response) -> str:
        return f"Forgot {self._teacher.forget(request.action)!r}."

    def _teach_labels(self, request: TeachLabels.Request, _: TeachLabels.Response) -> str:
        labels = read_labels(Path(request.path).expanduser())
        return self._add_corrections(labels, request.force)[0]

    def _correct_event(self, request: CorrectEvent.Request, response: CorrectEvent.Response) -> str:
        with tempfile.TemporaryDirectory() as directory:
            event_label = self._evidence.export_event(request.event_id, Path(directory))
            correction = make_correction(event_label, request.label)
            message, correction_ids = self._add_corrections([correction], request.force)
        (response.correction_id,) = correction_ids
        return message

    def _add_corrections(self, labels: Sequence[Label], force: bool) -> tuple[str, Sequence[str]]:
        """Return the result as text, and the corrections' ids; raise if they are not kept."""
        review = self._teacher.add_corrections(labels, force)
        message = " ".join([review.describe_result(), *review.format_warnings()])
        if not review.is_kept:
            raise InputError(message, ErrorCode.ACTION_COLLISION)
        return message, review.correction_ids

    def _undo_correction(self, request: UndoCorrection.Request, _: UndoCorrection.Response) -> str:
        correction = self._teacher.undo_correction(request.correction_id)
        return f"Removed correction {correction.correction_id}."

    def _list_corrections(
        self, _: ListCorrections.Request, response: ListCorrections.Response
    ) -> ListCorrections.Response:
        corrections = self._teacher.list_corrections()
        response.correction_ids = [correction.correction_id for correction in corrections]
        response.predicted_labels = [correction.predicted for correction in corrections]
        response.labels = [correction.action for correction in corrections]
        return response

    def _list_actions(
        self, _: ListActions.Request, response: ListActions.Response
    ) -> ListActions.Response:
        example_counts = self._teacher.count_taught_examples()
        response.actions = list(example_counts)
        response.taught_examples = list(example_counts.values())
        response.data_folder = str(self._teacher.data_directory)
        return response
