"""The action server `~/wait_for_action`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from actrec_ros.action import WaitForAction
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Event, get_action_key
from actrec_ros.core.support.text import escape_control_characters
from actrec_ros.msg import ActionLabel
from actrec_ros.nodes.inputs.health import INPUT_TIMEOUT_S

_MAX_GOAL_COUNT = 256
_RESULT_LIFETIME_S = 60  # Every status message lists all goals whose result is still stored.
_FEEDBACK_PERIOD_S = 1.0
_MAX_IDLE_AT_TIMEOUT_S = 1.5


@dataclass
class _PendingGoal:
    """`outcome` resolves to a `WaitForAction.Result`, or to the `InputError` that aborts it."""

    handle: ServerGoalHandle
    outcome: Future
    elapsed_s: float
    next_feedback_s: float = 0.0
    candidate_ids: set[int] = field(default_factory=set)

    @property
    def remaining_s(self) -> float:
        return float(self.handle.request.timeout_s or math.inf) - self.elapsed_s

    def matches(self, event: Event) -> bool:
        request = self.handle.request
        return request.person_id in ("", event.person) and (
            not request.labels
            or get_action_key(event.action) in map(get_action_key, request.labels)
        )


class WaitForActionServer:
    """Serves concurrent goals on the node's own thread; each is a suspended coroutine.

    `validate_goal` raises `InputError` for a goal that the node cannot fulfil. Timeouts follow the
    node's clock, and ignore a jump backwards and the first message on `/clock`.
    """

    def __init__(self, node: Node, validate_goal: Callable[[WaitForAction.Goal], None]) -> None:
        self._node = node
        self._validate_goal = validate_goal
        self._goals: dict[bytes, _PendingGoal] = {}
        self._clock_ns = 0
        self._clock_idle_s = 0.0
        self._server = ActionServer(
            node,
            WaitForAction,
            "~/wait_for_action",
            self._execute_goal,
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            result_timeout=_RESULT_LIFETIME_S,
        )

    def add_events(
        self,
        announced: Sequence[Event],
        current_events: Sequence[Event],
        is_attending: Callable[[str], bool],
        make_label: Callable[[Event], ActionLabel],
    ) -> None:
        """Complete the goals that a frame's events fulfil.

        A goal that requires attention also accepts an event whose person attends before it ends.
        """
        self._clock_idle_s = 0.0
        if not self._goals:
            return
        self._advance_clock()
        for goal in self._get_unresolved_goals():
            if goal.remaining_s < 0:
                self._resolve_timeout(goal)
                continue
            goal.candidate_ids.update(event.event_id for event in announced if goal.matches(event))
            for event in (*announced, *current_events):
                if event.event_id in goal.candidate_ids and (
                    not goal.handle.request.require_attention or is_attending(event.person)
                ):
                    result = WaitForAction.Result(success=True, action=make_label(event))
                    self._resolve(goal, result)
                    break

    def poll(self, idle_s: float, diagnose_missing_input: Callable[[], InputError | None]) -> None:
        """Send feedback, and end the goals that have timed out or have no input.

        `idle_s` is the steady time since the last frame. Paused simulated time aborts nothing.
        """
        self._advance_clock()
        for goal in self._get_unresolved_goals():
            is_expired = goal.remaining_s <= 0
            is_input_missing = min(idle_s, self._clock_idle_s) > INPUT_TIMEOUT_S or (
                is_expired and idle_s > _MAX_IDLE_AT_TIMEOUT_S
            )
            if is_input_missing and (error := diagnose_missing_input()):
                self._resolve(goal, error)
            elif is_expired:
                self._resolve_timeout(goal)
            elif goal.elapsed_s >= goal.next_feedback_s:
                goal.next_feedback_s = goal.elapsed_s + _FEEDBACK_PERIOD_S
                goal.handle.publish_feedback(WaitForAction.Feedback(remaining_s=goal.remaining_s))

    def abort_goals(self, error: InputError) -> None:
        """Abort every pending goal, with `error` as the cause."""
        for goal in self._get_unresolved_goals():
            self._resolve(goal, error)

    def destroy(self) -> None:
        """Withdraw the action."""
        self._server.destroy()

    def _get_unresolved_goals(self) -> list[_PendingGoal]:
        return [goal for goal in self._goals.values() if not goal.outcome.done()]

    def _advance_clock(self) -> None:
        now_ns = self._node.get_clock().now().nanoseconds
        step_s = max(now_ns - self._clock_ns, 0) / 1e9 if self._clock_ns else 0.0
        self._clock_ns = now_ns
        self._clock_idle_s += step_s
        for goal in self._goals.values():
            goal.elapsed_s += step_s

    def _on_goal(self, handle: ServerGoalHandle) -> None:
        self._advance_clock()
        goal = _PendingGoal(handle, Future(), elapsed_s=0.0)
        self._goals[bytes(handle.goal_id.uuid)] = goal
        try:
            self._validate_request(handle.request)
        except InputError as error:  # A rejected goal could not carry the cause.
            self._resolve(goal, error)
        handle.execute()

    def _validate_request(self, request: WaitForAction.Goal) -> None:
        if not request.timeout_s >= 0:
            message = f"timeout_s is {request.timeout_s}; expected 0 or more."
            raise InputError(message, ErrorCode.INVALID_ARGUMENT)
        if len(self._goals) > _MAX_GOAL_COUNT:
            message = f"{_MAX_GOAL_COUNT} goals are pending, which is the limit; cancel some."
            raise InputError(message, ErrorCode.LIMIT_EXCEEDED)
        self._validate_goal(request)

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        goal = self._goals.get(bytes(handle.goal_id.uuid))
        if goal is None or goal.outcome.done():
            return CancelResponse.REJECT
        self._resolve(goal, WaitForAction.Result(message="The goal was cancelled."))
        return CancelResponse.ACCEPT

    def _resolve_timeout(self, goal: _PendingGoal) -> None:
        message = f"No such action within {goal.handle.request.timeout_s:g} s."
        self._resolve(goal, WaitForAction.Result(message=message))

    def _resolve(self, goal: _PendingGoal, outcome: WaitForAction.Result | InputError) -> None:
        goal.outcome.set_result(outcome)
        self._node.executor.wake()

    async def _execute_goal(self, handle: ServerGoalHandle) -> WaitForAction.Result:
        goal_id = bytes(handle.goal_id.uuid)
        outcome = await self._goals[goal_id].outcome
        del self._goals[goal_id]
        if isinstance(outcome, InputError):
            handle.abort()
            return WaitForAction.Result(message=escape_control_characters(str(outcome)))
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.succeed()
        return outcome
