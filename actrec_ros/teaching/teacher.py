"""Teaching of a running recogniser: takes, corrections, and the model that follows from them."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Generic

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import IDLE, normalize_action_name
from actrec_ros.core.support.limits import MAX_ACTIONS
from actrec_ros.core.tracks import FrameT
from actrec_ros.evaluation.dataset import group_by_recording
from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.labels import Label, normalize_action_names
from actrec_ros.models.model import Model
from actrec_ros.runtime.recognizer import Recognizer
from actrec_ros.teaching.corrections import (
    Correction,
    check_action_name,
    copy_recordings,
    get_correction_id,
    list_corrections,
)
from actrec_ros.teaching.session import Session
from actrec_ros.teaching.store import ExampleStore
from actrec_ros.teaching.take import MAX_TAKE_S, LiveTake

if TYPE_CHECKING:
    from actrec_ros.teaching.review import CorrectionReview, Review

_POLL_INTERVAL_S = 0.1

_log = logging.getLogger(__name__)


class Teacher(Generic[FrameT]):
    """Keeps `model` equal to a base model with all that has been taught, corrected and forgotten.

    It holds a model for each possible kind of input, because a tracker is not known to be 2D or 3D
    until it has seen someone. `model`, `set_dimensions` and `record` never wait for training, so
    the thread that handles frames may call them. Any thread may call the other methods, which
    raise InputError for a request that cannot be met.
    """

    def __init__(
        self, data_directory: Path, create_take: Callable[[Path], LiveTake[FrameT]]
    ) -> None:
        self.data_directory = data_directory
        self.dimensions: int | None = None
        self._create_take = create_take
        self._stores: list[ExampleStore] = []
        self._models: dict[int, Model] = {}
        self._session: Session[FrameT] | None = None
        self._last_frame_s = time.monotonic()
        self._state_lock = threading.RLock()  # held only briefly
        self._training_lock = threading.RLock()

    @property
    def model(self) -> Model:
        """The model for the input that was last seen, or else the first."""
        models = self._models
        return models.get(self.dimensions or 0) or next(iter(models.values()))

    def load(self, bases: Sequence[Model], wait: bool = True) -> None:
        """Continue from these base models. Unless `wait`, any training runs in another thread."""
        with self._state_lock:
            self._stores = [ExampleStore(self.data_directory, base) for base in bases]
        if wait:
            self._update_models_with_lock()
        elif not self._update_models(may_train=False):
            threading.Thread(target=self._update_models_with_lock, name="loading").start()

    def set_dimensions(self, dimensions: int) -> None:
        """Select the kind of input. A take that began before it was known moves to its store."""
        if dimensions == self.dimensions:
            return
        with self._state_lock:
            self.dimensions = dimensions
            session = self._session
            store = self._get_active_stores()[0]
            if session and session.is_recording and session.store.directory != store.directory:
                session.store = store
                session.take = self._create_take(store.make_recording_path())

    def record(self, frame: FrameT, recognizer: Recognizer[FrameT]) -> None:
        """Add the frame that `recognizer` has just processed to the running take, if any."""
        self._last_frame_s = time.monotonic()
        if self._session:
            with self._state_lock:
                if (session := self._session) and session.is_recording:
                    session.take.add(frame, recognizer.observations)
                    session.features = recognizer.features

    def start(self, name: str, person: str = "", either_hand: bool = False) -> str:
        """Begin a take of `person`, by default whoever moves most; return the normalised `name`.

        A reviewed `idle` take that is waiting is kept or discarded together with this one.
        """
        known = self.model.actions
        action = check_action_name(name, known)
        if action not in (*known, IDLE) and len(known) >= MAX_ACTIONS:
            raise InputError(
                f"the model has {MAX_ACTIONS} actions, which is the limit.",
                ErrorCode.LIMIT_EXCEEDED,
            )
        with self._state_lock:
            previous = self._session
            store = self._get_active_stores()[0]
            take = self._create_take(store.make_recording_path())
            self._session = Session(action, person, either_hand, store, take)
            if previous and previous.review and previous.action == IDLE != action:
                self._session.rest = previous
                return action
        if previous:
            previous.discard()
        return action

    def cancel(self) -> None:
        """Discard the take that has not been kept yet, if any."""
        if session := self._session:
            self._discard(session)

    def is_take_complete(self, repetitions: int) -> bool:
        """Return whether the running take has this many repetitions, and its teacher is done."""
        session = self._session
        if not (session and session.is_recording):
            return True
        return session.is_complete(repetitions, time.monotonic() - self._last_frame_s)

    def review(self, repetitions: int = 0, wait_s: float = 0.0) -> "Review":
        """End the take once it is complete or after `wait_s`; return what keeping it would do."""
        session = self._session
        if not (session and session.is_recording):
            raise InputError("no take is running; start one first.", ErrorCode.INVALID_STATE)
        deadline_s = time.monotonic() + min(wait_s, MAX_TAKE_S)
        while time.monotonic() < deadline_s and self._session is session:
            if self.is_take_complete(repetitions):
                break
            time.sleep(_POLL_INTERVAL_S)
        try:
            with self._training_lock:
                return self._review_session(session, repetitions)
        except (InputError, OSError):
            self._discard(session)
            raise

    def keep(self) -> "Review":
        """Store the reviewed take, and update the model."""
        with self._training_lock:
            with self._state_lock:
                session = self._session
                if not (session and session.review):
                    raise InputError("no take is waiting to be kept.", ErrorCode.INVALID_STATE)
                self._session = None
            try:
                if session.store.directory != self._get_active_stores()[0].directory:
                    raise InputError(
                        "the node loaded another model during the take; record it again.",
                        ErrorCode.MODEL_MISMATCH,
                    )
                session.store.add_take(session.rest_labels + session.labels, session.either_hand)
            except (InputError, OSError):
                session.discard()
                raise
            self._update_models()
        return session.review

    def finish(self, repetitions: int = 0, wait_s: float = 0.0) -> "Review":
        """Review the take and keep it. A failure changes nothing."""
        self.review(repetitions, wait_s)
        return self.keep()

    def forget(self, name: str) -> str:
        """Permanently remove an action, or all `idle` takes; return the normalised `name`."""
        from actrec_ros.teaching.extending import forget

        with self._training_lock:
            self._update_models()
            known = self.count_taught_examples()
            action = normalize_action_name(name, known)
            if action not in (*known, IDLE):
                raise InputError(
                    f"the model has no {action!r}, only {', '.join(known)}.",
                    ErrorCode.UNKNOWN_ACTION,
                )
            for store in self._get_active_stores():
                model = self._models[store.base.dimensions]
                if action in model.actions and action in store.base.actions:
                    forget(model, action)  # raises if the model cannot do without it
                store.forget(action)
            self._update_models()
        return action

    def count_taught_examples(self) -> dict[str, int]:
        """Return each action of the model, with the number of its examples in the store."""
        counts: Counter[str] = Counter()
        for store in self._get_active_stores():
            known = self._models.get(store.base.dimensions, store.base).actions
            counts.update(dict.fromkeys(known, 0))
            with suppress(InputError, OSError):  # logged when the model was loaded
                labels = store.read_contents().all_labels
                counts.update(label.action for label in labels if label.action in known)
        return dict(counts)

    def add_corrections(self, labels: Sequence[Label], force: bool = False) -> "CorrectionReview":
        """Copy labelled recordings, such as verdicts on events, into the store and learn them.

        If a rejected fall is very like true falls, nothing is kept unless `force`.
        """
        from actrec_ros.teaching.review import review_corrections

        if not labels:
            raise InputError("there are no labels to learn from.", ErrorCode.EMPTY_INPUT)
        dimensions = open_recording(labels[0].recording).dimensions
        stores = [store for store in self._stores if store.base.dimensions == dimensions]
        store = (stores or self._stores)[0]
        with self._training_lock:
            contents = store.read_contents()
            before = store.build_model(contents)
            labels = normalize_action_names(labels, before.actions)
            stored = {label.recording for label in contents.corrections}
            copies = copy_recordings(labels, store.corrections_directory)
            unused = {label.recording for label in copies} - stored
            try:
                for group in group_by_recording(copies):
                    store.read_tracks(group)  # raises, whereas `build_model` would skip it
                after = store.build_model(contents.with_corrections(copies))
                result = review_corrections(before, after, list_corrections(copies), force)
                if result.is_kept:
                    store.add_corrections(copies)
                    unused.clear()
                    self._update_models()
            finally:
                store.remove_corrections(unused)
        return result

    def list_corrections(self) -> list[Correction]:
        """Return the stored corrections, oldest first."""
        labels = [label for store in self._stores for label in store.read_contents().corrections]
        return list_corrections(labels)

    def undo_correction(self, correction_id: str) -> Correction:
        """Delete a correction with its recording, update the model, and return the correction."""
        with self._training_lock:
            for store in self._stores:
                corrections = store.read_contents().corrections
                labels = [row for row in corrections if get_correction_id(row) == correction_id]
                if labels:
                    store.remove_corrections({label.recording for label in labels})
                    self._update_models()
                    return list_corrections(labels)[0]
        raise InputError(f"there is no correction {correction_id!r}.", ErrorCode.UNKNOWN_EVENT)

    def _review_session(self, session: Session[FrameT], repetitions: int) -> "Review":
        from actrec_ros.teaching.review import review_examples

        with self._state_lock:
            self._check_not_cancelled(session)
            session.is_recording = False
        labels = session.write_recording(repetitions)
        store = session.store
        tracks = store.read_tracks(labels)
        contents = store.read_contents()
        before = store.build_model(contents)
        contents = contents.with_take(session.rest_labels + labels, session.either_hand)
        either_hand = session.action in contents.either_hand
        after = store.build_model(contents)
        result = review_examples(before, after, tracks, session.action, either_hand)
        self._check_not_cancelled(session)
        session.labels = labels
        session.review = result
        return result

    def _get_active_stores(self) -> list[ExampleStore]:
        """Return the store of the input that was last seen, or else all stores."""
        stores = self._stores
        return [store for store in stores if store.base.dimensions == self.dimensions] or stores

    def _check_not_cancelled(self, session: Session[FrameT]) -> None:
        if self._session is not session:
            raise InputError("the take was cancelled.", ErrorCode.INVALID_STATE)

    def _discard(self, session: Session[FrameT]) -> None:
        with self._state_lock:
            if self._session is session:
                self._session = None
        session.discard()

    def _update_models_with_lock(self) -> None:
        with self._training_lock:
            self._update_models()

    def _update_models(self, may_train: bool = True) -> bool:
        """Build the models of the stores' current files; return False if that needs training."""
        stores = self._stores
        models = {}
        built = []
        for store in stores:
            try:
                contents = store.read_contents()
                model = (store.build_model if may_train else store.find_cached_model)(contents)
                built.append((store, contents))
            except (InputError, OSError) as error:  # a robot must start all the same
                _log.error("What was taught in %s is left out: %s", store.directory, error)
                model = store.base
            if not model:
                return False
            models[store.base.dimensions] = model
        with self._state_lock:
            if stores is self._stores:
                self._models = models
        for store, contents in built:
            store.write_cache(contents)
        return True
