"""`actrec incidents`."""

from pathlib import Path
from typing import Annotated, Optional

import typer

from actrec_ros.cli.options import JsonOption, ModelOption, RecordingArgument, add_read_options
from actrec_ros.cli.terminal import print_json, print_lines, show_progress
from actrec_ros.io.messages.options import ReadOptions


@add_read_options
def list_incidents(
    recording: RecordingArgument,
    options: ReadOptions,
    model: ModelOption = "default",
    zones: Annotated[
        Optional[Path], typer.Option(help="A file of named polygons; lying is expected in some.")
    ] = None,
    still_down_timeout_s: Annotated[
        float, typer.Option(help="Seconds on the floor until an incident becomes still_down.")
    ] = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Follow each fall in a recording until it is over, and print a line for each change."""
    from actrec_ros.io.opening import open_recording
    from actrec_ros.io.zones import read_zones
    from actrec_ros.runtime.model_loading import open_model_for_recording
    from actrec_ros.runtime.people import find_incidents

    zone_list = read_zones(zones) if zones else ()
    opened = open_recording(recording, options)
    loaded_model = open_model_for_recording(model, opened, options)
    for incident in find_incidents(
        opened, loaded_model, options, zone_list, still_down_timeout_s, show_progress
    ):
        if as_json:
            print_json(
                {
                    "time": round(incident.time, 6),
                    "person": incident.person,
                    "zone": incident.zone or None,
                    "state": incident.state.value,
                    "incident_id": incident.incident_id,
                    "since": round(incident.since, 6),
                }
            )
        else:
            zone = f" in {incident.zone}" if incident.zone else ""
            print_lines(
                f"{incident.time:8.2f} s  person {incident.person}  {incident.state.value}{zone}  "
                f"incident {incident.incident_id}, from {incident.since:.2f} s"
            )
