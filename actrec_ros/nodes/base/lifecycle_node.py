"""The base class of all nodes: parameters, lifecycle transitions and diagnostics."""

import contextlib
import sys
import time
from collections.abc import Callable
from typing import Generic

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.nodes.base.logs import RosLogHandler
from actrec_ros.nodes.base.parameters import (
    SettingsT,
    apply_parameter_values,
    declare_parameters,
    find_override_text,
    get_parameter_specs,
    read_parameters,
)
from actrec_ros.nodes.inputs.health import INPUT_TIMEOUT_S
from actrec_ros.nodes.outputs.diagnostics import FrameMeter, make_diagnostic_status

_POLL_PERIOD_S = 0.25
_REPORT_PERIOD_S = 1.0


class ManagedNode(LifecycleNode, Generic[SettingsT]):
    """A lifecycle node whose subclass creates its resources and registers their release.

    Attributes:
        cleanup_stack: Unwound by the `cleanup` transition.
        deactivation_stack: Unwound by the `deactivate` transition.
        log: Forwards Python's logging. A warning or error also shows in the diagnostics.
        meter: Counts the frames since activation.
    """

    settings_type: type[SettingsT]
    settings: SettingsT

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._restore_axis_override()
        declare_parameters(self, self.settings_type, self._parameter_overrides)
        self.cleanup_stack = contextlib.ExitStack()
        self.deactivation_stack = contextlib.ExitStack()
        self.log = RosLogHandler(self.get_logger())
        self.meter = FrameMeter()
        self.is_active = False
        self._is_configured = False
        self._last_report_s = time.monotonic()
        self.add_on_set_parameters_callback(self._on_set_parameters)
        # A steady clock, because simulated time stops exactly when the input does. The timer runs
        # in every state, so that the executor returns regularly and Ctrl-C is noticed.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_POLL_PERIOD_S, self._on_timer, clock=clock)

    def configure(self) -> None:
        """Load and validate everything that the node needs, and create its publishers."""
        raise NotImplementedError

    def activate(self) -> None:
        """Subscribe to the input."""
        raise NotImplementedError

    def poll(self) -> None:
        """Follow changes in the ROS graph; called every `_POLL_PERIOD_S` while active."""
        raise NotImplementedError

    def diagnose_missing_input(self) -> InputError | None:
        """Return why no input arrives, or None if that is normal."""
        raise NotImplementedError

    def get_input_error(self) -> InputError | None:
        """Return why the input that does arrive is unusable, or None."""
        return None

    def get_secondary_error(self) -> InputError | None:
        """Return a lasting error that is reported only while there is no other, or None."""
        return None

    def get_diagnostic_values(self) -> dict[str, float | str]:
        """Return further key-value pairs for the node's main status."""
        return {}

    def make_input_statuses(self) -> list[DiagnosticStatus]:
        """Return a status for each input, if there are several."""
        return []

    def prepare_settings(self, settings: SettingsT) -> None:
        """Prepare for live `settings` that are about to apply, or raise `InputError`."""

    def create_publisher(
        self, msg_type: type, topic: str, qos_profile: QoSProfile | int, **options: object
    ) -> Publisher:
        """Create a publisher without rclpy's default handlers for QoS events.

        The executor rebuilds its wait set twice per message, and those handlers would be most of
        it. An incompatible subscriber still gets its own warning.
        """
        options.setdefault("event_callbacks", PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_publisher(msg_type, topic, qos_profile, **options)

    def advertise(self, message_type: type, topic: str, qos: QoSProfile | int) -> Publisher:
        """Return a publisher that exists until clean-up."""
        publisher = self.create_publisher(message_type, topic, qos)
        self.cleanup_stack.callback(self.destroy_publisher, publisher)
        return publisher

    def serve_trigger(self, name: str, handler: Callable[[], str]) -> None:
        """Offer `handler`, which returns the response's message, as a service until clean-up."""

        def handle_request(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.message = handler()
                response.success = True
                self.log.log_info(response.message)
            except (InputError, OSError) as error:
                response.message = str(error)
                self.log.log_error(error)
            return response

        service = self.create_service(Trigger, name, handle_request)
        self.cleanup_stack.callback(self.destroy_service, service)

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        """Set parameters; a per-action parameter is declared when it is first set."""
        names = [parameter.name for parameter in parameter_list]
        declare_parameters(self, self.settings_type, names)
        return super().set_parameters_atomically(parameter_list)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Read the parameters and call `configure`."""
        return self._try_transition(self._configure, self.cleanup_stack)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Call `activate`."""
        return self._try_transition(self._activate, self.deactivation_stack)

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        """Stop processing, and unsubscribe so that the drivers can idle too."""
        self.deactivation_stack.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        """Release all resources."""
        self.deactivation_stack.close()
        self.cleanup_stack.close()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup
    on_error = on_cleanup

    def _restore_axis_override(self) -> None:
        """Turn `up:=y` back into a string; `up:=true` stays a boolean, and is rejected."""
        override = self._parameter_overrides.get("up")
        if override and override.value is True and find_override_text("up", sys.argv) in ("y", "Y"):
            self._parameter_overrides["up"] = Parameter("up", value="y")

    def _try_transition(
        self, transition: Callable[[], None], rollback_stack: contextlib.ExitStack
    ) -> TransitionCallbackReturn:
        try:
            transition()
        except Exception as error:  # rclpy would discard it without logging it.
            self.log.log_error(error)
            rollback_stack.close()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        self.settings = read_parameters(self, self.settings_type)
        self._is_configured = True
        self.cleanup_stack.callback(setattr, self, "_is_configured", False)
        self._diagnostics_publisher = self.advertise(DiagnosticArray, "/diagnostics", 10)
        self.configure()

    def _activate(self) -> None:
        self.meter = FrameMeter()
        self.activate()
        self._last_report_s = time.monotonic()
        self.is_active = True
        self.deactivation_stack.callback(setattr, self, "is_active", False)
        self.log.log_info("Active.")

    def _on_timer(self) -> None:
        if not self.is_active:
            return
        if time.monotonic() - self._last_report_s > _REPORT_PERIOD_S - _POLL_PERIOD_S / 2:
            self._last_report_s = time.monotonic()
            self._publish_diagnostics()
        self.poll()

    def _publish_diagnostics(self) -> None:
        values = {**self.meter.collect_statistics(), **self.get_diagnostic_values()}
        main_status = make_diagnostic_status("input", self._find_status_error(), values)
        report = DiagnosticArray(status=[main_status, *self.make_input_statuses()])
        report.header.stamp = self.get_clock().now().to_msg()
        for status in report.status:
            status.hardware_id = self.get_fully_qualified_name()
            status.name = f"{status.hardware_id}: {status.name}"
        self._diagnostics_publisher.publish(report)

    def _find_status_error(self) -> InputError | None:
        """Return the error for the main status, and log it if it is new."""
        recent_error = self.log.get_recent_error()
        if self.meter.idle_s <= INPUT_TIMEOUT_S:
            error = self.get_input_error()
        else:  # A logged error tells why messages that do arrive give no frame.
            error = None if recent_error else self.diagnose_missing_input()
        if not (error or recent_error):
            error = self.get_secondary_error()
        if error:
            self.log.log_warning(error)
        return error or recent_error

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            if self._is_configured:
                self._apply_live_settings(apply_parameter_values(self.settings, values))
            else:
                apply_parameter_values(self.settings_type(), values)
        except (InputError, OSError) as error:
            self.log.log_error(error)
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply_live_settings(self, settings: SettingsT) -> None:
        for name, spec in get_parameter_specs(self.settings_type).items():
            if not spec.is_live and getattr(settings, name) != getattr(self.settings, name):
                raise InputError(
                    f"parameter '{name}' is read-only while the node is configured; "
                    "run the 'cleanup' transition first.",
                    ErrorCode.INVALID_STATE,
                )
        self.prepare_settings(settings)
        self.settings = settings
